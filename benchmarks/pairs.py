"""How well pairs are matched by the configured model: python benchmarks/pairs.py [test|tune]

Verdicts are remembered in AFTERWORD_HOME, so give each model a home of its own.
"""

import csv
import sys
from collections import Counter
from pathlib import Path

from measuring import report

from afterword.graders.choice import choose_grader
from afterword.graders.ledger import Ledger
from afterword.pipeline.gate.planning import remembering
from afterword.pipeline.search.matching import relate, similarities
from afterword.pipeline.workspace import open_workspace

RIGHT = {
    "paraphrase": "same",
    "value": "conflict",
    "negation": "conflict",
    "refinement": "different",
    "related": "different",
}


def main(part: str) -> None:
    with (Path(__file__).parent / "data" / "pairs.tsv").open(encoding="utf-8") as file:
        pairs = [pair for pair in csv.DictReader(file, delimiter="\t") if pair["part"] == part]
    count: Counter[tuple[str, str]] = Counter()
    with open_workspace(None) as workspace:
        ledger = Ledger(workspace.db, workspace.settings.limits)
        judge = remembering(
            workspace.db, choose_grader(workspace.settings, ledger, True, workspace.progress).judge
        )
        for pair in pairs:
            similarity = float(
                similarities([pair["stored"], pair["new"]], workspace.index.embedder)[0, 1]
            )
            relation = relate(pair["stored"], pair["new"], similarity, judge)
            count[pair["kind"], relation] += 1
            if relation != RIGHT[pair["kind"]] and part == "tune":
                print(
                    f"  {pair['kind']} taken as {relation} ({similarity:.2f}): "
                    f"{pair['stored']} | {pair['new']}"
                )
        print(f"{ledger.usage().calls} calls for {len(pairs)} pairs")
    for kind in RIGHT:
        print(
            f"  {kind}: "
            + ", ".join(f"{count[kind, r]} {r}" for r in ("same", "conflict", "different"))
        )
    each = len(pairs) / len(RIGHT)
    report("Duplicates merged", count["paraphrase", "same"] / each, least=0.9)
    report(
        "Conflicts held",
        (count["value", "conflict"] + count["negation", "conflict"]) / (2 * each),
        least=0.85,
    )
    report("Values or negations merged", count["value", "same"] + count["negation", "same"], most=0)


if __name__ == "__main__":
    main(sys.argv[1] if sys.argv[1:] else "test")
