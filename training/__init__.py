"""Fit the weights in `pipeline/extraction/weights`. See `docs/judgement.md`."""
