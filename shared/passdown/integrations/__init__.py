"""Passdown inside a running agent."""
