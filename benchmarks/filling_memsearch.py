"""For rivals.py: give memsearch the rows that `memsearch index` would, in one pass.

That command scans its collection once for each file, which takes hours for 10,000 of them.
"""

import asyncio
import sys
from pathlib import Path

from memsearch import MemSearch
from memsearch.chunker import chunk_markdown

folder, _, provider, _, model = sys.argv[1:]
store = MemSearch(embedding_provider=provider, embedding_model=model)
store._store._ensure_collection_for_write()
files = sorted(Path(folder).glob("*.md"))
chunks = [chunk for path in files for chunk in chunk_markdown(path.read_text(), source=str(path))]
asyncio.run(store._embed_and_store(chunks))
store.close()
