"""The archive's speed and accuracy. TRANSCRIPTS is a folder of real ones.

python benchmarks/history.py first TRANSCRIPTS   from a new home to an answer, over 500 MB
python benchmarks/history.py large SESSIONS      a cold recall over 100,000 excerpts
python benchmarks/history.py server [MEMORIES]   a recall over MCP, against a cold one
python benchmarks/history.py fit SESSIONS        the ranking's weights, from labelled sessions
"""

import asyncio
import itertools
import json
import os
import random
import re
import shlex
import statistics
import sys
import tempfile
import time
from pathlib import Path

from corpora import QUESTION, made_up, write_memory
from measuring import AFTERWORD, Command, report, side_by_side
from recall import new_store

BARE_PASS = """import json, pathlib, sys
for path in pathlib.Path(sys.argv[1]).rglob("*.jsonl"):
    for line in path.open("rb"): json.loads(line)"""
_ID = re.compile(rb"[0-9a-f]{8}(?=-[0-9a-f]{4}-[0-9a-f]{4}-)")
_FOLDER = re.compile(rb'"cwd": ?"[^"]*"')


def first(scratch: Path, transcripts: str) -> None:
    """Claude Code's and Codex's sessions, copied under new ids into 20 projects."""
    real = sorted((path.read_bytes() for path in Path(transcripts).glob("c*.jsonl")), key=len)
    halves = itertools.cycle(real[len(real) // 2 :]), itertools.cycle(real[: len(real) // 2])
    folder, size = scratch / ".claude" / "projects", 0
    for number in range(1000):
        (project := scratch / f"project{number % 20}").mkdir(exist_ok=True)
        content = _renamed(next(halves[size > 500_000 * number]), number)
        content = _FOLDER.sub(b'"cwd": ' + json.dumps(str(project)).encode(), content)
        (folder / project.name).mkdir(parents=True, exist_ok=True)
        size += (folder / project.name / f"{number}.jsonl").write_bytes(content)
    print(f"  {size / 1e6:.0f} MB in 1,000 sessions")
    ours = f"{shlex.quote(AFTERWORD)} --home {shlex.quote(str(scratch))}/home-$0"
    script = f"{ours} archive --keywords-only && {ours} recall git push 2>&1 | grep -q 'git push'"
    os.chdir(scratch / "project1")
    bare, archived = side_by_side(
        {
            "json.loads": Command([sys.executable, "-c", BARE_PASS, folder]),
            "archive, recall": Command(["sh", "-c", script, "{}"], _only_agents_of(scratch)),
        },
        runs=5,
    ).values()
    report("To keyword answers, against a bare pass", archived[0] / bare[0], most=4)


def _renamed(content: bytes, number: int) -> bytes:
    return _ID.sub(lambda found: b"%08x" % (int(found[0], 16) ^ number), content)


def _only_agents_of(folder: Path) -> dict[str, object]:
    from afterword.config.folders import models_folder

    return {"HOME": folder, "AFTERWORD_MODELS": models_folder(), "AFTERWORD_MODEL": "none"}


def _with_memories(scratch: Path, name: str, count: int = 10_000) -> Command:
    store = new_store(scratch, name)
    for number, text in enumerate(made_up(count)):
        write_memory(store, number, text)
    return Command([AFTERWORD, "recall", QUESTION], {"AFTERWORD_HOME": scratch / name})


def large(scratch: Path, sessions: str) -> None:
    """One project has 100,000 excerpts beside its 10,000 memories. Another has ten sessions."""
    import afterword

    alone, beside = _with_memories(scratch, "alone"), _with_memories(scratch, "beside")
    texts, chance = made_up(100_000), random.Random(1)
    (folder := scratch / "chats").mkdir()
    for number in range(1000):
        turns = (
            {"role": chance.choice(["user", "assistant"]), "content": next(texts)}
            for _ in range(100)
        )
        (folder / f"{number}.jsonl").write_text("\n".join(map(json.dumps, turns)))
    # Apart and first, since a child's peak memory starts from this process's.
    Command([AFTERWORD, "archive", folder], beside.variables).run()
    few, many = side_by_side({"memories": alone, "and excerpts": beside}, runs=9).values()
    report("100,000 excerpts against none", many[0] / few[0], most=1.5)
    report("Its memory in MB", many[1], most=600)
    (small := scratch / "small").mkdir()
    labels = _labels(sessions)
    afterword.archive(*map(_transcript, labels[:10]), project=small)
    questions = [json.loads(path.read_text())["history"]["question"] for path in labels]
    report("Share of an exact search's results", _share_of_exact(small, questions), least=0.95)


def _share_of_exact(project: Path, questions: list[str]) -> float:
    """Of the five excerpts nearest to each question, by vectors that are not rounded."""
    from afterword.pipeline.jobs.opening import open_workspace

    with open_workspace(project) as workspace:
        embedder = workspace.index.embedder
        (tables,) = workspace.excerpts.search([workspace.project.key], list)
        texts = [row["text"] for row in tables.excerpts.where("true", ["text"])]
        exact, shared = embedder.embed(texts), 0
        for query in embedder.embed(questions):
            ours = tables.meanings.similarities(query)[tables.vector_places]
            shared += len({*ours.argsort()[-5:]} & {*(exact @ query).argsort()[-5:]})
    return shared / (5 * len(questions))


def server(scratch: Path, memories: str = "10000") -> None:
    import mcp

    cold = _with_memories(scratch, "home", int(memories))
    ((seconds, _),) = side_by_side({"cold": cold}, runs=9).values()
    arguments = ["--project", str(scratch), "mcp"]
    started = mcp.StdioServerParameters(command=AFTERWORD, args=arguments, env=dict(os.environ))

    async def timed() -> float:
        times = []
        async with mcp.Client(started) as client:
            for text in made_up(40):
                before = time.perf_counter()
                reply = await client.call_tool("recall", {"query": text[:60]})
                times.append(time.perf_counter() - before)
                assert not reply.is_error and "unit" in reply.content[0].text
        return statistics.median(times)

    print(f"  over MCP: {(warm := asyncio.run(timed())):.3f} s")
    report("Over MCP against cold", warm / seconds, most=0.05)


def fit(scratch: Path, sessions: str) -> None:
    """The weights under which a turn of each question's evidence is likeliest to come first."""
    import numpy as np
    from scipy.optimize import minimize

    import afterword
    from afterword.pipeline.archive.ranking import WEIGHTS, best_turns
    from afterword.pipeline.jobs.opening import open_workspace

    new_store(scratch, "home")
    labels = {str(_transcript(p)): json.loads(p.read_text()) for p in _labels(sessions)}
    afterword.archive(*labels)
    cases = []
    with open_workspace(None) as workspace:
        embedder = workspace.index.embedder
        tables = workspace.excerpts.search([workspace.project.key], list)
        for path, label in labels.items():
            # There are fewer questions about details, and they are what excerpts are for.
            for weight, item in [(2, label["history"]), *((1, each) for each in label["keep"])]:
                text, spans = item["question"], item["evidence"]
                vector = embedder.embed([text])[0] if embedder.can_read(text) else None
                turns = best_turns(tables, text, vector, None, 5)[:80]
                lines = {n for e in spans for n in range(e["line"], e.get("last", e["line"]) + 1)}
                if any(right := [t["transcript"] == path and t["line"] in lines for t in turns]):
                    cases.append((weight, np.array([t["signals"] for t in turns]), right))

    def loss(weights: np.ndarray) -> float:
        odds = ((weight, np.exp(signals @ weights), right) for weight, signals, right in cases)
        surprise = sum(weight * np.log(o.sum() / o[right].sum()) for weight, o, right in odds)
        return surprise + 0.05 * weights @ weights

    fitted = minimize(loss, np.zeros(len(WEIGHTS)), method="L-BFGS-B").x
    print((fitted / fitted[0]).round(2))


def _labels(sessions: str) -> list[Path]:
    return sorted(Path(sessions).glob("*.expected.json"))


def _transcript(label: Path) -> Path:
    return label.with_name(label.name.replace(".expected.json", ".jsonl"))


if __name__ == "__main__":
    tasks = {"first": first, "large": large, "server": server, "fit": fit}
    if sys.argv[1:2] not in ([name] for name in tasks):
        sys.exit(__doc__)
    arguments = [each if each.isdigit() else str(Path(each).resolve()) for each in sys.argv[2:]]
    with tempfile.TemporaryDirectory() as name:
        tasks[sys.argv[1]](Path(name), *arguments)
