"""For session_rivals.py, in mempalace's environment: the search behind its MCP tool.

Its command line has neither the `union` strategy nor JSON.
"""

import json
import sys
from pathlib import Path

from mempalace.config import MempalaceConfig
from mempalace.palace import get_collection
from mempalace.searcher import search_memories

palace = MempalaceConfig().palace_path


def sessions(question: str, strategy: str, limit: int) -> list[str]:
    found = search_memories(question, palace, n_results=limit, candidate_strategy=strategy)
    return [Path(hit["source_file"]).stem for hit in found["results"]]


drawers = get_collection(palace, create=False).get(include=["metadatas"])["metadatas"]
stored = len({Path(drawer["source_file"]).stem for drawer in drawers})
answers = [sessions(*asked) for asked in json.load(sys.stdin)]
Path(sys.argv[1]).write_text(json.dumps({"stored": stored, "answers": answers}))
