"""Fit the weights in `pipeline/fitted/weights`. See `docs/judgement.md`."""
