"""The user store."""
