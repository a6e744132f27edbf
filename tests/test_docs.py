"""The manual stays true."""

import json
import re
import runpy

import afterword
from tests.support import ROOT


def example(page, language):
    return re.search(
        rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(encoding="utf-8"), re.DOTALL
    )[1]


def test_the_reference_is_current():
    generated = runpy.run_path(str(ROOT / "docs/generate.py"))["page"]()
    assert generated == (ROOT / "docs/reference.md").read_text(encoding="utf-8"), (
        "Run docs/generate.py."
    )


def test_the_examples_run():
    exec(example("python.md", "python"))
    assert afterword.save(json.loads(example("memories.md", "json"))).count("written") == 1


def test_the_documented_memory_file_is_read(store):
    store.mkdir(parents=True)
    (store / "project_cap.md").write_text(example("formats.md", "markdown"), encoding="utf-8")
    assert afterword.why("3fa91c07be").sources[0].evidence[0].line == 41
