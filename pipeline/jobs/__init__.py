"""The jobs that join the parts: each is one function of a workspace."""
