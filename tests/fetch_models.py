"""Download the small models that the tests use, since the tests themselves may not."""

from afterword.config.settings import DEFAULT_EMBEDDER
from afterword.pipeline.search.embedder import MULTILINGUAL, LibraryEmbedder, load_embedder
from afterword.pipeline.search.reranker import rerank

if __name__ == "__main__":
    load_embedder(DEFAULT_EMBEDDER)
    load_embedder(MULTILINGUAL)
    LibraryEmbedder(DEFAULT_EMBEDDER)
    rerank("a question", ["an answer"])
