"""Working state."""
