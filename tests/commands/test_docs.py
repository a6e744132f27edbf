"""The manual stays true."""

import json
import re
import runpy
import shlex
from datetime import date

import pytest

import afterword
from tests.support import ROOT, repository

PAGES = sorted(
    path.relative_to(ROOT).as_posix() for path in [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]
)
# These need a service, a scheduler, a browser or an id, and other tests run them against fakes.
NEEDS_MORE = re.compile(
    r"\||\b(ID|ui|messages|issue|setup|refresh|notify|resolve|unconfirmed-rule)\b"
    r"|^AFTERWORD_MODEL|install cron$|/absolute/|--cluster"
)


def example(page, language):
    return re.search(
        rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(encoding="utf-8"), re.DOTALL
    )[1]


def test_the_reference_is_current():
    generated = runpy.run_path(str(ROOT / "docs/generate.py"))["pages"]()
    written = {
        path.name: path.read_text(encoding="utf-8") for path in ROOT.glob("docs/reference/*")
    }
    assert generated == written, "Run docs/generate.py."


def test_the_examples_run():
    exec(example("python.md", "python"))
    assert afterword.save(json.loads(example("memories.md", "json"))).count("written") == 1


def test_the_documented_memory_file_is_read(store):
    store.mkdir(parents=True)
    (store / "project_cap.md").write_text(example("formats.md", "markdown"), encoding="utf-8")
    assert afterword.why("3fa91c07be").sources[0].evidence[0].line == 41


def commands(page):
    blocks = re.findall(r"(?s)```sh\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"))
    lines = "".join(blocks).replace("\\\n", "").splitlines()
    return [
        line.partition("  #")[0].strip() for line in lines if re.search(r"(^| )afterword ", line)
    ]


@pytest.mark.parametrize("page", list(filter(commands, PAGES)))
def test_the_commands_run(page, cli, project):
    if "afterword share" in (ROOT / page).read_text(encoding="utf-8"):
        repository(project)
    (project / "examples").symlink_to(ROOT / "examples")
    (project / "audit.md").write_text("- [HIGH] Sessions never expire in `src/auth.py`\n")
    for skill, day in (("security", 5), ("ruff", 5), ("ruff", 6)) if "findings" in page else ():
        afterword.save_findings(project / "audit.md", skill=skill, day=date(2026, 1, day))
    for line in commands(page):
        words = shlex.split(line.rpartition("afterword ")[2])
        if NEEDS_MORE.search(line):
            # Unknown commands and options are refused before the help is shown.
            assert cli(*words, "--help").code == 0, line
        else:
            assert (ran := cli(*words)).code == 0, f"{line}\n{ran.out}{ran.err}"


@pytest.mark.parametrize("page", PAGES)
def test_the_links_lead_somewhere(page):
    text = re.sub(r"(?s)```.*?```|`[^`]*`", "", (ROOT / page).read_text(encoding="utf-8"))
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", text)
    assert [name for name in targets if not (ROOT / page).parent.joinpath(name).exists()] == []


@pytest.mark.parametrize("page", PAGES)
def test_the_links_to_a_heading_find_it(page):
    text = (ROOT / page).read_text(encoding="utf-8")
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#([^)]+)\)", text):
        target = (ROOT / page).parent.joinpath(name).read_text(encoding="utf-8") if name else text
        titles = re.findall(r"(?m)^#+ (.*)", target.lower())
        assert anchor in [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles]
