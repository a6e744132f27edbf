"""Recall's speed and accuracy.

python benchmarks/recall.py start            start-up against a bare interpreter
python benchmarks/recall.py cold [100000]    a cold recall against a plain script, and at ten times
python benchmarks/recall.py locomo FILE [deep]
python benchmarks/recall.py upkeep           the index after 2,000 single writes
"""

import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from corpora import QUESTION, locomo, made_up, write_memory
from measuring import AFTERWORD, Command, report, side_by_side

PLAIN_SCRIPT = """import sys, lancedb
from sentence_transformers import SentenceTransformer
model = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2", local_files_only=True)
table = lancedb.connect(sys.argv[1]).open_table("records")
print(table.search(model.encode(sys.argv[2])).limit(5).to_list())"""


def new_store(scratch: Path, name: str) -> Path:
    """Also makes it the store that this process works with."""
    import afterword

    os.environ["AFTERWORD_HOME"] = str(scratch / name)
    os.chdir(scratch)
    return afterword.status().store


def start(_: Path) -> None:
    bare, imported, helped = side_by_side(
        {
            "bare": Command([sys.executable, "-c", "pass"]),
            "import": Command([sys.executable, "-c", "import afterword"]),
            "--help": Command([AFTERWORD, "--help"]),
        },
        runs=30,
    ).values()
    report("import afterword against bare", imported[0] / bare[0], most=2)
    report("--help against bare", helped[0] / bare[0], most=8)


def cold(scratch: Path, larger: str = "") -> None:
    commands = {}
    for count in (10_000, *map(int, filter(None, [larger]))):
        home = scratch / str(count)
        store = new_store(scratch, home.name)
        for number, text in enumerate(made_up(count)):
            write_memory(store, number, text)
        building = Command([AFTERWORD, "reindex"], {"AFTERWORD_HOME": home}).run()[0]
        if count == 10_000:
            script = (
                "from corpora import made_up; from afterword.pipeline.search.embedder "
                "import *; load_embedder(DEFAULT_EMBEDDER).embed(list(made_up(10_000)))"
            )
            alone = Command(
                [sys.executable, "-c", script], {"PYTHONPATH": Path(__file__).parent}
            ).run()[0]
            report("Building against the embedder alone", alone / building, least=0.8)
            index = next(home.glob("index/*/*.lance")).parent
            commands["plain script"] = Command(
                [sys.executable, "-c", PLAIN_SCRIPT, index, QUESTION]
            )
        commands[f"recall, {count:,}"] = Command(
            [AFTERWORD, "recall", QUESTION], {"AFTERWORD_HOME": home}
        )
    plain, ours, *large = side_by_side(commands).values()
    report("Cold recall against the plain script", ours[0] / plain[0], most=0.1)
    for seconds, memory in large:
        report(f"{larger} memories against 10,000", seconds / ours[0], most=2)
        report("Its memory in MB", memory, most=600)


def accuracy(scratch: Path, path: str, deep: str = "") -> None:
    import afterword

    halves: tuple[list[list[bool]], ...] = ([], [])
    for number, conversation in enumerate(locomo(Path(path))):
        store = new_store(scratch, str(number))
        for at, (text, _) in enumerate(conversation.observations):
            write_memory(store, at, text)
        answers = afterword.recall_each((q for q, _ in conversation.questions), deep=bool(deep))
        for answer, (_, evidence) in zip(answers, conversation.questions, strict=True):
            files = (result.source for result in answer.results)
            halves[number >= 5].append(conversation.cites(files, evidence))
    for name, hits in (("all ten", halves[0] + halves[1]), ("the untuned five", halves[1])):
        for k, least in zip((1, 5), (0.62, 0.82) if deep else (0.53, 0.77), strict=True):
            report(
                f"hit@{k}, {name}, {len(hits)} questions",
                sum(any(h[:k]) for h in hits) / len(hits),
                least=least,
            )


def upkeep(scratch: Path) -> None:
    import afterword

    store, index = new_store(scratch, "home"), scratch / "home" / "index"

    def write_and_ask() -> Iterator[str]:
        for number, text in enumerate(made_up(2000)):
            write_memory(store, number, text)
            yield f"unit{number}"

    def size() -> int:
        return sum(path.stat().st_size for path in index.rglob("*") if path.is_file())

    assert all(answer.results for answer in afterword.recall_each(write_and_ask()))
    report("Fragments", len(list(index.glob("*/*.lance/data/*"))), most=49)
    grown = size()
    afterword.reindex()
    report("Size against a fresh build", grown / size(), most=3)


if __name__ == "__main__":
    tasks = {"start": start, "cold": cold, "locomo": accuracy, "upkeep": upkeep}
    if sys.argv[1:2] not in ([name] for name in tasks):
        sys.exit(__doc__)
    arguments = [
        str(Path(each).resolve()) if Path(each).is_file() else each for each in sys.argv[2:]
    ]
    with tempfile.TemporaryDirectory() as folder:
        tasks[sys.argv[1]](Path(folder), *arguments)
