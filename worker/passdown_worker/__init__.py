"""The worker, the migration agent and the entry points."""
