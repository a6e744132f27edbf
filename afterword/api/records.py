"""A coordinating agent's records."""
