"""How many of the labels' summaries pass grounding: python benchmarks/grounding.py FOLDER [-v]"""

import json
import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from measuring import report

from afterword.pipeline.extraction.grader import Note
from afterword.pipeline.extraction.grounding import Shown
from afterword.pipeline.extraction.sentences import split
from afterword.pipeline.transcripts.turns import Turn


def falsified(summary: str) -> Iterator[tuple[str, str]]:
    if (changed := re.sub(r"\b\d{2,}\b", lambda n: str(int(n[0]) + 7), summary)) != summary:
        yield "a changed number", changed
    if (changed := re.sub(r"\b[a-z]+_[a-z]+\b", "spool_depth", summary)) != summary:
        yield "a changed name", changed


def main(folder: Path) -> None:
    tried, passed, other = Counter[str](), Counter[str](), "The exporter listens on its own port."
    for path in sorted(folder.glob("*.jsonl")):
        rows = map(json.loads, path.read_bytes().splitlines())
        said = [
            s for n, row in enumerate(rows, 1) for s in split(Turn(row["role"], row["content"], n))
        ]
        labels, shown = json.loads(path.with_suffix(".expected.json").read_bytes()), Shown(said)
        for kind, item in [(k, each) for k in ("keep", "never") for each in labels[k]]:
            cited = [
                sentence
                for sentence in said
                for each in item["evidence"]
                if each["line"] == sentence.line
                and (sentence.quote in each["quote"] or each["quote"] in sentence.quote)
            ]
            cases = [(kind, item["summary"])]
            if kind == "keep":
                cases += [*falsified(item["summary"]), ("another session's", other)]
            for name, text in cases:
                tried[name] += 1
                passed[name] += (is_passed := bool(shown.checked(Note("", text, cited))))
                if name == "keep" and not is_passed and "-v" in sys.argv:
                    print(f"{path.stem}: {text}")
        other = next((item["summary"] for item in labels["keep"]), other)
    report("True summaries that pass", passed["keep"] / tried["keep"], least=0.95)
    for name in tried:
        print(f"{name}: {passed[name]} of {tried[name]} pass")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
