"""Hand a full agent session over to a fresh one."""
