"""Shortening a session without breaking the request."""
