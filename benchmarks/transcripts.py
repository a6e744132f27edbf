"""What reading and queueing cost: python benchmarks/transcripts.py FOLDER_OF_REAL_TRANSCRIPTS"""

import json
import os
import sys
import tempfile
from pathlib import Path

from measuring import AFTERWORD, Command, report, side_by_side

BARE_LOOP = "import json, sys\nfor line in open(sys.argv[1], 'rb'): json.loads(line)"
READER = """import sys
from afterword.pipeline.transcripts.reading import Cursor, Transcript, read
for _ in read(Transcript(sys.argv[1], 0, ''), Cursor()): pass"""


def large_file(folder: Path, scratch: Path) -> None:
    """Real Claude Code sessions, repeated up to 100 MB."""
    files = (path.read_bytes() for path in sorted(folder.glob("*.jsonl")))
    sessions = b"".join(data.rstrip() + b"\n" for data in files if b'"parentUuid"' in data)
    with (path := scratch / "large.jsonl").open("wb") as file:
        while file.tell() < 100_000_000:
            file.write(sessions)
    del sessions
    timed = side_by_side(
        {
            "json.loads": Command([sys.executable, "-c", BARE_LOOP, path]),
            "reader": Command([sys.executable, "-c", READER, path]),
        }
    )
    report(
        "Reading speed against a bare loop", timed["json.loads"][0] / timed["reader"][0], least=0.5
    )
    report("Reading memory in MB", timed["reader"][1], most=200)


def unchanged(scratch: Path) -> None:
    commands = {}
    for count in (0, 5000):
        for number in range(count):
            path = scratch / f"claude-{count}" / "projects" / f"p{number % 50}" / f"{number}.jsonl"
            path.parent.mkdir(parents=True, exist_ok=True)
            line = {"type": "user", "sessionId": str(number), "message": {"content": "hello"}}
            path.write_text(json.dumps(line) + "\n")
            os.utime(path, (1e9, 1e9))
        variables = {
            "HOME": scratch,
            "AFTERWORD_HOME": scratch / f"home-{count}",
            "CLAUDE_CONFIG_DIR": scratch / f"claude-{count}",
        }
        commands[f"{count} transcripts"] = Command([AFTERWORD, "run"], variables)
    few, many = side_by_side(commands, runs=15).values()
    report("A run over 5,000 unchanged against none", many[0] / few[0], most=1.5)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        unchanged(Path(name))
        large_file(Path(sys.argv[1]), Path(name))
