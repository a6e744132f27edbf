"""Made-up stores for the page to show, and a real `afterword ui` to visit."""

import json
import signal
import subprocess
import sys
from contextlib import contextmanager
from datetime import date

import afterword

OLD, NEW = "The dev server listens on port 3000.", "The dev server listens on port 4000."
OLD_RULE = "Always use npm to install packages."
NEW_RULE = "Always use pnpm, not npm, to install packages."
MARKUP = """<img src=x onerror="document.title='ran'"></textarea><script>alert(1)</script>{{7*7}}"""


def hold(old=OLD, new=NEW):
    """Store one text and have the other held as its contradiction. Returns the held id."""
    afterword.remember(old)
    held = afterword.remember(new)
    assert held.outcome == "held"
    return held.id


def audit(skill, day, *findings, scope="web"):
    """Each finding is a severity, a title and perhaps a subject."""
    given = [dict(zip(("severity", "title", "subject"), f, strict=False)) for f in findings]
    report = json.dumps({"findings": given})
    return afterword.save_findings(report, skill=skill, scope=scope, day=date.fromisoformat(day))


@contextmanager
def started(*options):
    """Yields the process and the address that it printed."""
    command = [sys.executable, "-m", "afterword", "ui", "--json", *options]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, text=True, **pipes) as process:
        try:
            yield process, json.loads(process.stdout.readline())["url"]
        finally:
            process.send_signal(signal.SIGINT)
            process.wait(60)
