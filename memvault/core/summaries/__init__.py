"""Summaries, handoffs and proposed memories, from an agent, a model or plain rules."""
