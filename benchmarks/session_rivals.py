"""Questions about past sessions, put to afterword, agentsview and mempalace.

python benchmarks/session_rivals.py WORK SESSIONS AGENTSVIEW_BIN MEMPALACE_BIN

SESSIONS has labelled plain transcripts in `train` and `test`. Each BIN is the programs' folder of
an environment of its own. WORK keeps each rival's answers in NAME.json, so a second run asks only
afterword. All three embed with all-MiniLM-L6-v2. Only totals are printed. Nothing needs more than
loopback once `afterword setup` has fetched the embedder.
"""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlencode
from urllib.request import Request, urlopen

from measuring import AFTERWORD, report
from serving_embedder import served_embedder

from afterword.config.folders import models_folder
from afterword.config.settings import DEFAULT_EMBEDDER
from afterword.pipeline.text.words import STOP_WORDS

ASKING = Path(__file__).with_name("asking_mempalace.py")
RULES = {
    5: "Right session in the top five results",
    # agentsview's web page shows one result for each session.
    50: "Right session in the first five different sessions of 50 results",
}
AGENTSVIEW_SETTINGS = """[vector]
enabled = true
include_automated = true
embed.run_after_sync = false
[vector.embeddings]
model = "{model}"
dimension = 384
max_input_chars = 1000  # About the 256 tokens that this model reads.
servers.local = {{ endpoint = "{address}", timeout = "600s", concurrency = 1 }}
"""

Answers = dict[str, dict[str, list[list[str]]]]
"""By limit and then by way of searching: for each question, the sessions of its results."""


class Run(NamedTuple):
    version: str
    sessions_stored: int
    answers: Answers


@dataclass(frozen=True)
class Question:
    text: str
    kind: str
    session: Path


def labelled_questions(sessions: list[Path]) -> Iterator[Question]:
    for session in sessions:
        label = json.loads(session.with_suffix(".expected.json").read_bytes())
        for kind, items in ("keep", label["keep"]), ("history", [label["history"]]):
            yield from (Question(" ".join(i["question"].split()), kind, session) for i in items)


def as_claude_code(session: Path) -> Iterator[str]:
    parent = None
    for number, line in enumerate(session.read_bytes().splitlines()):
        role, text = (json.loads(line)[key] for key in ("role", "content"))
        content = text if role == "user" else [{"type": "text", "text": text}]
        record = {
            "type": role,
            "message": {"role": role, "content": content},
            "parentUuid": parent,
            "uuid": (parent := str(uuid.uuid5(uuid.NAMESPACE_URL, f"{session.stem}/{number}"))),
            "sessionId": session.stem,
            "cwd": "/project",
            "timestamp": (datetime(2026, 1, 5, tzinfo=UTC) + timedelta(seconds=number)).isoformat(),
        }
        yield json.dumps(record) + "\n"


def any_content_word(question: str) -> str:
    """For SQLite's full-text search, which otherwise wants every word."""
    words = dict.fromkeys(re.findall(r"\w+(?:'\w+)?", question.lower()))
    return " OR ".join(f'"{word}"' for word in words if word not in STOP_WORDS) or question


@dataclass(frozen=True)
class Home:
    """Its programs see no other variables, and their messages go to its `log`."""

    folder: Path
    variables: dict[str, str]

    def start(self, *arguments: object, **streams: Any) -> subprocess.Popen[str]:
        variables = {"HOME": str(self.folder), "PATH": os.defpath} | self.variables
        with (self.folder / "log").open("a") as log:
            streams = {"stdout": log, "stderr": log} | streams
            command = [*map(str, arguments)]
            return subprocess.Popen(command, env=variables, cwd=self.folder, text=True, **streams)

    def run(self, *arguments: object, given: str = "") -> str:
        process = self.start(*arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        output = process.communicate(given)[0]
        if process.returncode:
            sys.exit(f"Exit {process.returncode}: {arguments[:2]}. See {self.folder / 'log'}.")
        return output


def afterword(work: Path, sessions: list[Path], questions: list[str]) -> Run:
    variables = {"AFTERWORD_MODEL": "none", "AFTERWORD_MODELS": str(models_folder())}
    home = Home(emptied(work / "afterword"), variables)
    answers: Answers = {}
    with tempfile.TemporaryDirectory() as project:
        ours = AFTERWORD, "--project", project
        stored = json.loads(home.run(*ours, "archive", *sessions, "--json"))["sessions"]
        for limit in RULES:
            asked = "\n".join(questions)
            lines = home.run(*ours, "recall", "-", "--limit", limit, "--json", given=asked)
            found = (json.loads(line)["sessions"] for line in lines.split("\n")[:-1])
            stems = [[Path(hit["transcript"]).stem for hit in hits] for hits in found]
            answers[str(limit)] = {"recall": stems}
    return Run(home.run(AFTERWORD, "--version").strip(), stored, answers)


@contextmanager
def agentsview_server(home: Home, program: Path) -> Iterator[Callable[..., Any]]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]

    def get(route: str, **query: object) -> Any:
        query |= {f"include_{kind}": "true" for kind in ("one_shot", "automated")}
        address = f"http://127.0.0.1:{port}/api/v1/{route}?{urlencode(query)}"
        with urlopen(Request(address, headers={"X-AgentsView-Search-Intent": "semantic"})) as reply:
            return json.load(reply)

    with home.start(program, "serve", "--no-browser", "--no-sync", "--port", port) as server:
        try:
            while server.poll() is None:
                with socket.socket() as probe:
                    if not probe.connect_ex(("127.0.0.1", port)):
                        break
                time.sleep(0.5)
            yield get
        finally:
            server.terminate()


def agentsview(folder: Path, programs: Path, address: str, questions: list[str]) -> Run:
    quiet = {"TELEMETRY_ENABLED": "0", "DISABLE_UPDATE_CHECK": "1", "NO_DAEMON": "1"}
    home = Home(folder, {f"AGENTSVIEW_{name}": value for name, value in quiet.items()})
    settings = AGENTSVIEW_SETTINGS.format(model=DEFAULT_EMBEDDER, address=address)
    (emptied(folder / ".agentsview") / "config.toml").write_text(settings)
    home.run(program := programs / "agentsview", "sync")
    home.run(program, "embeddings", "build", "--yes")
    wordings = {"": questions, ", words joined with OR": [*map(any_content_word, questions)]}
    with agentsview_server(home, program) as get:
        stored = get("sessions", limit=1)["total"]

        def search(pattern: str, mode: str, limit: int) -> list[str]:
            found = get("search/content", pattern=pattern, mode=mode, limit=limit)
            return [match["session_id"] for match in found["matches"] or []]

        answers = {
            str(limit): {
                mode + wording: [search(pattern, mode, limit) for pattern in wordings[wording]]
                for mode, wording in [("semantic", ""), *product(("fts", "hybrid"), wordings)]
            }
            for limit in RULES
        }
    return Run(home.run(program, "--version").partition(" (")[0], stored, answers)


def mempalace(folder: Path, programs: Path, address: str, questions: list[str]) -> Run:
    variables = {
        "ANONYMIZED_TELEMETRY": "False",  # It checks for updates only when asked to.
        "MEMPALACE_LANG": "en",  # Without it, stop words count.
        "MEMPALACE_EMBEDDING_MODEL": "openai-compat",
        "MEMPALACE_EMBEDDING_API_URL": address,
        "MEMPALACE_EMBEDDING_API_MODEL": DEFAULT_EMBEDDER,
    }
    home, program, kept = Home(folder, variables), programs / "mempalace", folder / "found.json"
    answers: Answers = {str(limit): {} for limit in RULES}
    stored = []
    # `sweep` adds a drawer for each message to those that `mine` makes of each exchange.
    for step, command in ("mined", ["mine", "--mode", "convos"]), ("also swept", ["sweep"]):
        home.run(program, *command, folder / ".claude" / "projects")
        for limit, strategy in (5, "vector"), *product(RULES, ["union"]):
            asked = json.dumps([(question, strategy, limit) for question in questions])
            home.run(programs / "python", ASKING, kept, given=asked)
            found = json.loads(kept.read_text())
            stored.append(found["stored"])
            answers[str(limit)][f"{step}, {strategy}"] = found["answers"]
    return Run(home.run(program, "--version").strip(), min(stored), answers)


def emptied(folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder


def remembered(
    rival: Callable[..., Run],
    work: Path,
    programs: Path,
    sessions: list[Path],
    questions: list[str],
) -> Run:
    kept = work / f"{rival.__name__}.json"
    if not kept.exists() or json.loads(kept.read_text())["questions"] != questions:
        folder = emptied(work / rival.__name__)
        project = emptied(folder / ".claude" / "projects" / "-project")
        for session in sessions:
            (project / session.name).write_text("".join(as_claude_code(session)))
        with served_embedder() as address:
            result = rival(folder, programs, address, questions)
        kept.write_text(json.dumps({"questions": questions, "result": result}))
    return Run(*json.loads(kept.read_text())["result"])


def share_right(name: str, answers: list[list[str]], questions: list[Question], part: str) -> float:
    """Prints it for each kind of question, and returns it for all."""
    hits: dict[str, list[bool]] = {"history": [], "keep": [], "all": []}
    for question, answer in zip(questions, answers, strict=True):
        if part in ("all", question.session.parent.name):
            for kind in question.kind, "all":
                hits[kind].append(question.session.stem in [*dict.fromkeys(answer)][:5])
    cells = (f"{k} {sum(h) / len(h):.3f} ({sum(h):3}/{len(h)})" for k, h in hits.items())
    print(f"  {name:52}", *cells, sep="  ")
    return sum(hits["all"]) / len(hits["all"])


def main(work: Path, corpus: Path, agentsview_bin: Path, mempalace_bin: Path) -> None:
    sessions = [
        path for part in ("train", "test") for path in sorted(corpus.glob(f"{part}/*.jsonl"))
    ]
    if not any(session.parent.name == "test" for session in sessions):
        sys.exit(f"{corpus / 'test'} has no transcripts.\n\n{__doc__}")
    questions = list(labelled_questions(sessions))
    texts = [question.text for question in questions]
    rivals = [
        remembered(agentsview, work, agentsview_bin, sessions, texts),
        remembered(mempalace, work, mempalace_bin, sessions, texts),
    ]
    tools = [afterword(work, sessions, texts), *rivals]
    for tool in tools:
        print(f"{tool.version} took in {tool.sessions_stored} of {len(sessions)} sessions")
    for (limit, rule), part in product(RULES.items(), ("all", "test")):
        print(f"{rule}: {part} questions, over {len(sessions)} sessions")
        ours, *theirs = (
            share_right(f"{version}, {way}", found, questions, part)
            for version, _, answers in tools
            for way, found in answers[str(limit)].items()
        )
        report("Lead over the best of the others", ours - max(theirs), least=0.001)


if __name__ == "__main__":
    if len(sys.argv) != 5:
        sys.exit(__doc__)
    main(*(Path(each).absolute() for each in sys.argv[1:]))
