"""A coordinating agent's records in `docs_dev/`: projects, approvals, sessions, interactions."""
