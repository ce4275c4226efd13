"""What an agent is told without asking. Hooks run this, so it uses no model and no network."""
