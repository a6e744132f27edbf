"""A model that only takes time, in a process of its own, and made-up sessions for it to read."""

import json
import random
import re
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple
from urllib.request import ProxyHandler, build_opener

EXCHANGES = 6
_LEAD = "For the record: "
_FACT = re.compile(rf"(?m)^\[(\d+)\] {_LEAD}(.*)")
_FACTS = (
    "The {} {} job copies each {} {} into the {} {} table.",
    "{} {} uploads are signed by the {} {} relay in {} {}.",
    "Our {} {} dashboard reads {} {} figures from {} {}.",
    "{} {} fixtures live under {} {}, beside the {} {} scripts.",
    "Team {} {} owns the {} {} parser and its {} {} grammar.",
    "A {} {} alert pages {} {} through the {} {} channel.",
    "{} {} builds depend on the {} {} compiler from {} {}.",
    "Customers call {} {} what the {} {} schema names {} {}.",
)
_ASKED = "Please look at why the {} {} test fails after the change to {} {}."
_ANSWERED = (
    "I read the {} module and the {} helper that it calls.",
    "The {} value was set before the {} step had finished, so the test saw the old one.",
    "I moved that line below the {} call, and added a case for an empty {}.",
    "The tests of {} and {} pass now.",
)
_UNCAPPED = """
[transcripts]
discover = false

[limits]
calls_per_minute = 1_000_000
daily_calls = 1_000_000
daily_tokens = 10_000_000_000
run_minutes = 1440
"""


def write_sessions(folder: Path, count: int, project: Path, share: float) -> int:
    """Claude Code transcripts, of which this share states a lasting fact. Returns how many do."""
    chance = random.Random(1)
    filled = partial(_filled, chance, _words())
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(count):
        texts = []
        for _ in range(EXCHANGES):
            texts += [filled(_ASKED), filled(" ".join(_ANSWERED))]
        if int((number + 1) * share) > int(number * share):
            texts[2] = _LEAD + filled(chance.choice(_FACTS))
        start = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(minutes=15 * number)
        with (folder / f"s{number}.jsonl").open("w", encoding="utf-8") as file:
            for at, text in enumerate(texts):
                role = ("user", "assistant")[at % 2]
                record = {
                    "type": role,
                    "uuid": f"{number}-{at}",
                    "parentUuid": f"{number}-{at - 1}" if at else None,
                    "sessionId": f"s{number}",
                    "cwd": str(project),
                    "timestamp": (start + timedelta(minutes=at)).isoformat(),
                    "message": {"role": role, "content": text},
                }
                print(json.dumps(record), file=file)
    return int(count * share)


def made_up_facts(seed: int) -> Iterator[str]:
    chance, words = random.Random(seed), _words()
    while True:
        yield _filled(chance, words, chance.choice(_FACTS))


def _filled(chance: random.Random, words: list[str], form: str) -> str:
    text = form.format(*chance.sample(words, form.count("{}")))
    return text[0].upper() + text[1:]


def _words() -> list[str]:
    """The embedder's own, so that facts differ in meaning to it, and not just in a number."""
    from afterword.config.folders import models_folder

    tokenizer = json.loads((models_folder() / "all-MiniLM-L6-v2/tokenizer.json").read_bytes())
    common = list(tokenizer["model"]["vocab"])[4000:]  # The commonest have grammatical roles.
    return [word for word in common if re.fullmatch(r"[a-z]{5,9}(?<!ed|ly|ng)(?<!s)", word)]


class Seen(NamedTuple):
    readings: int
    """Requests to read a session."""
    comparisons: int
    """Requests to compare two memories, which are all called different."""
    seconds: float
    """From the first request for a reading to the last reply to one."""


@dataclass(frozen=True)
class Stub:
    address: str

    def make_home(self, home: Path) -> Path:
        """One that grades with this model, under caps that are out of reach."""
        home.mkdir(parents=True)
        settings = f'model = "openai/stub"\napi_base = "{self.address}"\n{_UNCAPPED}'
        (home / "config.toml").write_text(settings, encoding="utf-8")
        return home

    def seen(self) -> Seen:
        """Since this was last asked."""
        with build_opener(ProxyHandler({})).open(self.address) as reply:
            return Seen(*json.load(reply))


@contextmanager
def stub_model(seconds: float) -> Iterator[Stub]:
    """It takes this long over each call, however many come at once."""
    command = [sys.executable, __file__, str(seconds)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield Stub(process.stdout.readline().strip())
        finally:
            process.kill()


class _Server(ThreadingHTTPServer):
    request_queue_size = 1024

    def __init__(self, seconds: float) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.seconds, self.lock = seconds, threading.Lock()
        self.calls: list[tuple[bool, float, float]] = []


class _Handler(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True
    server: _Server

    def handle(self) -> None:
        with suppress(ConnectionError):  # The command was interrupted.
            super().handle()

    def do_POST(self) -> None:
        started = time.monotonic()
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        prompt = request["messages"][-1]["content"]
        is_reading = "memories" in request["response_format"]["json_schema"]["schema"]["properties"]
        memories = [
            {"title": " ".join(fact.split()[:4]), "text": fact, "type": "fact", "lines": [int(at)]}
            for at, fact in _FACT.findall(prompt)
        ]
        content = json.dumps({"memories": memories} if is_reading else {"verdict": "different"})
        message = {"role": "assistant", "content": content}
        time.sleep(self.server.seconds)
        with self.server.lock:
            self.server.calls.append((is_reading, started, time.monotonic()))
        self._send(
            {
                "id": "stub",
                "object": "chat.completion",
                "created": 1,
                "model": "stub",
                "choices": [{"index": 0, "finish_reason": "stop", "message": message}],
                "usage": {
                    "prompt_tokens": len(prompt) // 4,
                    "completion_tokens": len(content) // 4,
                },
            }
        )

    def do_GET(self) -> None:
        with self.server.lock:
            calls, self.server.calls = self.server.calls, []
        times = [at for is_reading, *span in calls if is_reading for at in span]
        readings = len(times) // 2
        self._send([readings, len(calls) - readings, max(times) - min(times) if times else 0])

    def _send(self, body: object) -> None:
        data = json.dumps(body).encode()
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_: object) -> None:
        pass


if __name__ == "__main__":
    server = _Server(float(sys.argv[1]))
    print(f"http://127.0.0.1:{server.server_port}/v1", flush=True)
    server.serve_forever()
