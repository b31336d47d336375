"""Turning a session into a handoff. Pure functions: no model, no store."""
