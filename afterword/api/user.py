"""User context."""
