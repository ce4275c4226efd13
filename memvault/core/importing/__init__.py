"""Moving in: what other tools, and our own export, hold becomes notes."""
