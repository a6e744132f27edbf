"""Everything deterministic, from reading transcripts to answering recall."""
