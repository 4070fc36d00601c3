"""The front door: from a table to a result."""
