"""The episodes store."""
