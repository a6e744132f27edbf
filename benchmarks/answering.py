"""For rivals.py, in a tool's own environment: its top five files for each question on stdin."""

import asyncio
import json
import sys
from pathlib import Path


async def afterword(questions: list[str]) -> list[list[str]]:
    from afterword import recall_each

    return [[result.source for result in found.results] for found in recall_each(questions)]


async def memsearch(questions: list[str], *options: str) -> list[list[str]]:
    from memsearch import MemSearch

    store = MemSearch(embedding_provider=options[1], embedding_model=options[3])
    answers = [[hit["source"] for hit in await store.search(q, top_k=5)] for q in questions]
    store.close()
    return answers


async def basic_memory(questions: list[str]) -> list[list[str]]:
    from basic_memory import db
    from basic_memory.mcp.tools import search_notes
    from loguru import logger

    logger.remove()
    answers = []
    try:
        for question in questions:
            found = await search_notes(
                query=question, search_type="hybrid", page_size=5, output_format="json"
            )
            answers.append([hit["file_path"] for hit in found["results"]])
    finally:
        await db.shutdown_db()
    return answers


if __name__ == "__main__":
    tools = {"afterword": afterword, "memsearch": memsearch, "basic-memory": basic_memory}
    answers = asyncio.run(tools[sys.argv[1]](json.load(sys.stdin), *sys.argv[3:]))
    Path(sys.argv[2]).write_text(json.dumps(answers))
