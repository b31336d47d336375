"""Jobs: their models, lifecycle, stores and client."""
