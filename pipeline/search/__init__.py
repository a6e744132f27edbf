"""The embedder, the index, recall and matching."""
