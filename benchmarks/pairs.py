"""How well pairs are matched by the configured model: python benchmarks/pairs.py [PART...]

Reads every data/pairs*.tsv, whose columns are part, kind, stored and new. Misses are printed only
for the part `tune`. Verdicts are remembered in AFTERWORD_HOME, so give each model its own home.
"After a merge" is how shared memories are compared, which uses no model.
"""

import csv
import sys
from collections import Counter, defaultdict
from pathlib import Path

from measuring import report

from afterword.graders.choice import grader_for
from afterword.graders.ledger import Ledger
from afterword.pipeline.gate.planning import remembering
from afterword.pipeline.jobs.opening import open_workspace
from afterword.pipeline.search.matching import reading_of, relate, similarities
from afterword.pipeline.stores.memories import overlaps

RIGHT = {
    **dict.fromkeys(("number", "value", "negation"), "conflict"),
    **dict.fromkeys(("subject", "additive", "related", "refinement"), "different"),
    "paraphrase": "same",
}
RELATIONS = ("same", "conflict", "different")


def read_pairs() -> list[dict[str, str]]:
    files = sorted((Path(__file__).parent / "data").glob("pairs*.tsv"))
    tables = (file.read_text(encoding="utf-8").splitlines() for file in files)
    return [
        pair
        for lines in tables
        for pair in csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE)
    ]


def main(parts: list[str]) -> None:
    pairs = [pair for pair in read_pairs() if pair["part"] in parts or not parts]
    if not pairs:
        sys.exit(f"No pair is in the part {' or '.join(parts)}. Leave it out to run every part.")
    counts: dict[str, Counter[tuple[str, str]]] = defaultdict(Counter)
    with open_workspace(None) as workspace:
        ledger = Ledger(workspace.db, workspace.settings.limits)
        judge = remembering(workspace.db, grader_for(workspace, True, ledger).judge)
        for pair in pairs:
            part, kind, stored, new = (pair[key] for key in ("part", "kind", "stored", "new"))
            similarity = float(similarities([stored, new], workspace.index.embedder)[0, 1])
            relation = relate(stored, new, similarity, judge)
            counts[part][kind, relation] += 1
            merged = {overlaps.relation(*two, similarity) for two in ((stored, new), (new, stored))}
            counts[f"{part}, after a merge"][kind, next(r for r in RELATIONS if r in merged)] += 1
            for name in (part, f"{part}, after a merge"):
                counts[name][kind, "clear"] += reading_of(stored, new) in RELATIONS
            if relation != RIGHT[kind] and part == "tune":
                print(f"  {kind} taken as {relation} ({similarity:.2f}): {stored} | {new}")
        print(f"{ledger.usage().calls} calls for {len(pairs)} pairs")
    for part, count in counts.items():
        summarise(part, count)


def summarise(part: str, count: Counter[tuple[str, str]]) -> None:
    print(f"Part {part}")
    outcomes: dict[str, Counter[str]] = defaultdict(Counter)
    for kind, right in RIGHT.items():
        found = {relation: count[kind, relation] for relation in RELATIONS}
        if total := sum(found.values()):
            outcomes[right].update(found)
            listed = ", ".join(f"{number} {relation}" for relation, number in found.items())
            print(f"  {kind}: {listed}; {count[kind, 'clear']} of {total} settled by structure")
    for measure, right, least in (
        ("Duplicates merged", "same", 0.9),
        ("Conflicts held", "conflict", 0.85),
        ("Distinct statements kept side by side", "different", 0.85),
    ):
        if total := outcomes[right].total():
            report(measure, outcomes[right][right] / total, least=least)
    report("Wrongly merged", outcomes["conflict"]["same"] + outcomes["different"]["same"], most=0)


if __name__ == "__main__":
    main(sys.argv[1:])
