"""Team records."""
