"""Past a stated limit the refusal is clear, and needs little memory."""

import json
import re
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
import zstandard

import afterword
from afterword.config import limits
from afterword.config.limits import DEEPEST_NESTING, LONGEST_LINE, MB
from tests.faults.readers import SAMPLES
from tests.support import ROOT, make_idle

_CAPPED = (
    "import resource, runpy; resource.setrlimit(resource.RLIMIT_AS, (%d,) * 2);"
    "runpy.run_module('afterword', run_name='__main__')"
)
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces the cap.")


def capped(*arguments, stdin=subprocess.DEVNULL, cap=600 * MB):
    command = [sys.executable, "-c", _CAPPED % cap, *map(str, arguments)]
    ran = subprocess.run(command, stdin=stdin, capture_output=True, text=True, timeout=120)
    assert "Traceback" not in ran.stderr and "MemoryError" not in ran.stdout + ran.stderr
    return ran.returncode, " ".join((ran.stdout + ran.stderr).split())


def huge(path, opening="", ending=""):
    """A gigabyte, nearly all of it a hole that takes no disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        file.write(opening.encode())
        file.seek(1000 * MB)
        file.write(f"\n{ending}".encode())
    return path


@linux_only
@pytest.mark.parametrize("command", ["findings parse", "save auto --from"])
def test_a_huge_file_or_endless_stdin_is_refused(command, tmp_path):
    code, said = capped(*command.split(), huge(tmp_path / "big.md"))
    assert code == 2 and "big.md: is over 50 MB" in said
    with open("/dev/zero", "rb") as endless:
        code, said = capped(*command.split(), "-", stdin=endless)
    assert code == 2 and "stdin: is over 50 MB" in said


@linux_only
def test_a_huge_report_in_the_inbox_is_refused(project, configure):
    configure(f"[projects.{json.dumps(str(project))}]\ninbox = 'inbox'")
    make_idle(huge(project / "inbox" / "audit.md"))
    code, said = capped("run")
    assert code == 1 and "audit.md: is over 50 MB" in said


@linux_only
@pytest.mark.parametrize(
    ("name", "command"),
    [(".ds-ops-config.yml", "findings history"), (".afterword.toml", "status")],
)
def test_a_huge_settings_file_is_refused(project, name, command):
    huge(project / name)
    code, said = capped(*command.split())
    assert code == 2 and f"{name}: is over 1 MB" in said


@linux_only
def test_a_huge_run_or_staging_file_is_named(project, store):
    huge(project / ".ds-ops/sessions/2026-03-02-audit.md")
    assert "2026-03-02-audit.md: is over 20 MB" in capped("findings", "history")[1]
    huge(store / "staging/2026-03-02.md")
    assert "2026-03-02.md: is over 20 MB" in capped("run")[1]


@linux_only
def test_an_endless_query_is_refused():
    with open("/dev/zero", "rb") as endless:
        code, said = capped("recall", "-", stdin=endless, cap=4000 * MB)  # Search maps a lot.
    assert code == 2 and "over 4000 characters" in said


@linux_only
@pytest.mark.parametrize("is_compressed", [False, True])
def test_a_huge_line_of_a_transcript_is_skipped_and_the_rest_is_read(tmp_path, home, is_compressed):
    first, second = SAMPLES["claude"].text.splitlines(keepends=True)
    path = huge(tmp_path / "s.jsonl", first, second)
    if is_compressed:
        with path.open("rb") as plain, (path := tmp_path / "s.jsonl.zst").open("wb") as packed:
            zstandard.ZstdCompressor().copy_stream(plain, packed)
    afterword.pause()
    code, said = capped("run", path)
    assert code == 0 and "1 damaged or oversized line(s)" in said
    with closing(sqlite3.connect(home / "state.sqlite")) as db:
        assert db.execute("SELECT count(*) FROM turns").fetchone() == (2,)


@linux_only
@pytest.mark.parametrize(("name", "limit"), [("aider", "100 MB"), ("gemini", "50 MB")])
def test_a_transcript_that_cannot_be_streamed_is_refused(tmp_path, name, limit):
    opening = SAMPLES[name].text.partition("café")[0] + "x" * 100_000
    code, said = capped("grade", huge(tmp_path / SAMPLES[name].file, opening))
    assert code == 1 and f"over {limit}" in said


@pytest.mark.parametrize("name", ["report", "report csv", "memory", "audit run"])
def test_a_line_past_the_limit_is_named(name, tmp_path):
    sample = SAMPLES[name]
    text = sample.saying("x" * (LONGEST_LINE + 1))
    line = text.count("\n", 0, text.index("xxx")) + 1
    with pytest.raises(afterword.InputError, match=f"line {line} is over 1,000,000 characters"):
        sample.read(sample.saved(tmp_path, text.encode()))


@pytest.mark.parametrize("depth", [DEEPEST_NESTING + 1, 200_000])
@pytest.mark.parametrize(
    ("name", "shape"),
    [("candidates", "%s"), ("report json", '{"findings": %s}'), ("audit settings", "a: %s")],
)
def test_nesting_past_the_limit_is_refused(name, shape, depth, tmp_path):
    content = (shape % ("[" * depth + "]" * depth)).encode()
    with pytest.raises(afterword.InputError, match="nested more than 50 levels|maximum nesting"):
        SAMPLES[name].read(SAMPLES[name].saved(tmp_path, content))


def test_deep_settings_are_refused(configure):
    configure("model = " + "[" * 200_000)
    with pytest.raises(afterword.InputError, match="nested too deeply"):
        afterword.status()


def test_a_reports_lists_are_read_to_the_limit_and_refused_past_it():
    def report(depth):
        nested = "".join(f"{'  ' * level}- a step\n" for level in range(depth))
        return f"## Findings\n### A-1 [High] One thing\n{nested}\n### A-2 [Low] Another thing\n"

    assert len(afterword.parse_findings(report(DEEPEST_NESTING)).findings) == 2
    with pytest.raises(afterword.InputError, match="53: it is nested more than 50 levels"):
        afterword.parse_findings(report(DEEPEST_NESTING + 1))


def test_yaml_that_would_crash_its_parser_or_explode_is_kept_as_text(tmp_path):
    doubling = "".join(f"\n  a{n + 1}: &a{n + 1} [*a{n}, *a{n}]" for n in range(60))
    memory = SAMPLES["memory"]
    for value in ("[" * 200_000 + "]" * 200_000, f"\n  a0: &a0 x{doubling}"):
        text = memory.text.replace("type:", f"sensitive: {value}\ntype:")
        assert memory.read(memory.saved(tmp_path, text.encode())) == memory.read(
            memory.saved(tmp_path)
        )


def test_the_manual_states_every_limit():
    table = (ROOT / "docs/formats.md").read_text(encoding="utf-8").partition("## Limits")[2]
    stated = re.findall(r"(?m)^\|[^|]+\| ([\d,]+)( MB)?", table)
    assert sorted(
        int(number.replace(",", "")) * (MB if unit else 1) for number, unit in stated
    ) == sorted(value for name, value in vars(limits).items() if name.isupper() and name != "MB")
