"""Made-up transcripts, a scripted model on loopback, and a way to call the command line."""

import json
import os
import re
import subprocess
import threading
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import groupby
from pathlib import Path

ROOT = Path(__file__).parents[2]
SHARED = ROOT.parent / "shared"
# Put together here, so that no scanner takes this file for a leak.
MADE_UP_KEY = "sk-" + "q7Zr2Lm9Xv4Tb8Nw1Kc6Hy3Jd5Fp0Gs"


def record(role, content, session="s1", at="2026-03-02T09:00:00Z", cwd="/nowhere/app", **more):
    """One of Claude Code's lines."""
    message = {"role": role, "content": content}
    return {
        "type": role,
        "parentUuid": None,
        "sessionId": session,
        "cwd": str(cwd),
        "timestamp": at,
        "message": message,
        **more,
    }


def write_lines(path, records, mode="w"):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open(mode, encoding="utf-8") as file:
        file.writelines(json.dumps(each, ensure_ascii=False) + "\n" for each in records)
    return path


def conversation(*texts, session="s1", day="2026-03-02", cwd="/nowhere/app"):
    """Texts said in turn by the person and the assistant."""
    start = datetime.fromisoformat(day).replace(hour=9, tzinfo=UTC)
    return [
        record(
            ("user", "assistant")[at % 2],
            text,
            session,
            (start + timedelta(minutes=at)).isoformat(),
            cwd,
        )
        for at, text in enumerate(texts)
    ]


def make_idle(path, hours=1):
    then = datetime.now(UTC).timestamp() - 3600 * hours
    os.utime(path, (then, then))
    return path


def candidate(body, category="fact", **more):
    return {
        "category": category,
        "summary": body[:60],
        "body": body,
        "confidence": 0.9,
        "project": "app",
        "cues": ["first cue", "second cue"],
        **more,
    }


def snapshot(folder):
    """Every file's bytes, leaving out staging, which no batch writes."""
    files = (path for path in folder.rglob("*.md") if "staging" not in path.parts)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def files_holding(folder, text):
    return [p for p in folder.rglob("*") if p.is_file() and text.encode() in p.read_bytes()]


def git(folder, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    command = ["git", *identity, "-C", str(folder), *map(str, arguments)]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()


def commit_all(folder, message="Change"):
    git(folder, "add", "-A")
    git(folder, "commit", "-qm", message)


def repository(folder, remote=None):
    folder.mkdir(parents=True, exist_ok=True)
    git(folder, "init", "-q", "-b", "main")
    git(folder, "commit", "-q", "--allow-empty", "-m", "Start")
    if remote:
        git(folder, "remote", "add", "origin", remote)
    return folder


@dataclass
class Ran:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@dataclass
class Refusal:
    """An HTTP error for the scripted model to answer with."""

    status: int
    message: str = "refused"
    headers: tuple = ()


def numbered(prompt):
    """Each sentence that a whole reading is shown: its number, its speaker and its text."""
    speaker = ""
    for line in prompt.split("\n"):
        if heading := re.match(r"# ([\w ]+?)(?:,|$| \()", line):
            speaker = heading[1]
        elif sentence := re.match(r"\[(\d+)\] (.*)", line):
            yield int(sentence[1]), speaker, sentence[2]


def prompt_of(request):
    return next(m["content"] for m in reversed(request["messages"]) if "<data-" in m["content"])


def shown(request):
    """The transcript's text in a request, a line for each change of speaker."""
    prompt = prompt_of(request)
    if lines := [*numbered(prompt)]:
        speeches = groupby(lines, lambda line: line[1])
        return "\n".join(f"{who}: {' '.join(s[2] for s in said)}" for who, said in speeches)
    return "\n".join(re.findall(r"(?m)^(?:User|Assistant|Pasted text|Unknown source): .*", prompt))


def citing(request, text):
    """The number of the sentence that has most words of the text."""
    wanted = set(re.findall(r"\w+", text.lower()))
    shared = {
        number: len(wanted & set(re.findall(r"\w+", said.lower())))
        for number, _, said in numbered(prompt_of(request))
    }
    return [max(shared, key=shared.get)] if shared else []


def proposing(pick, category="fact", verdict="different"):
    """A script that proposes whatever `pick` finds in the text that it is shown."""

    def script(request):
        if not (text := shown(request)):
            return json.dumps({"verdict": verdict})
        memories = [
            {
                "title": " ".join(t.split()[:4]),
                "text": t,
                "type": category,
                "lines": citing(request, t),
            }
            for t in pick(text)
        ]
        return json.dumps({"memories": memories})

    return script


def parrot(category="fact", verdict="different"):
    """Proposes each thing that the person said."""
    return proposing(lambda text: re.findall(r"(?m)^User: (.+)", text), category, verdict)


class Endpoint:
    """An OpenAI-style server on loopback. `script` maps a request to a reply's text."""

    def __init__(self, script):
        self.script, self.requests = script, []
        endpoint = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                request = json.loads(self.rfile.read(int(self.headers["content-length"])))
                endpoint.requests.append(request)
                status, headers, body = endpoint.answer(request)
                data = json.dumps(body).encode()
                self.send_response(status)
                for name, value in (
                    *headers,
                    ("content-type", "application/json"),
                    ("content-length", len(data)),
                ):
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(data)

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        self.address = f"http://127.0.0.1:{self._server.server_port}/v1"

    def answer(self, request):
        reply = self.script(request)
        if isinstance(reply, Refusal):
            return reply.status, reply.headers, {"error": {"message": reply.message}}
        if isinstance(reply, dict):
            return 200, (), reply
        choice = {
            "index": 0,
            "finish_reason": "stop",
            "message": {"role": "assistant", "content": reply},
        }
        usage = {"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 120}
        return (
            200,
            (),
            {
                "id": "1",
                "object": "chat.completion",
                "created": 1,
                "model": "m",
                "choices": [choice],
                "usage": usage,
            },
        )

    @property
    def sent(self):
        """All the transcript text that it has been sent."""
        return "\n".join(filter(None, map(shown, self.requests)))

    def close(self):
        self._server.shutdown()
        self._server.server_close()
