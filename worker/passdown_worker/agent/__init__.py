"""The migration agent."""
