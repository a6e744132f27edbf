"""Scoring the configured model on a folder of labelled transcripts."""

import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from statistics import median
from typing import Annotated

from afterword.config.errors import InputError
from afterword.config.progress import Progress
from afterword.declaring import Help, command
from afterword.graders.choice import grader_for
from afterword.graders.ledger import Ledger
from afterword.pipeline.blocks.kinds import Value
from afterword.pipeline.extraction.grader import Grader
from afterword.pipeline.extraction.usage import Usage
from afterword.pipeline.jobs import scoring
from afterword.pipeline.jobs.coordinating import SessionResult
from afterword.pipeline.jobs.opening import open_workspace
from afterword.pipeline.jobs.scoring import Verdict
from afterword.pipeline.jobs.sources import Sources
from afterword.pipeline.jobs.worker import Worker
from afterword.pipeline.storage.database import Database
from afterword.pipeline.workspace import Workspace


class Scored(Value):
    path: Path
    language: str
    wanted: int
    blocks: list[Verdict]
    missed: list[str]
    usage: Usage
    cost: float
    seconds: float
    error: str | None


class Evaluation(Value):
    model: str
    recall: float
    precision: float
    counts: dict[str, int]
    """`wanted`, `found`, `blocks`, `useful`, `repeat`, `junk`, `stale` and `failed`.

    `empty` are the transcripts with nothing to keep, and `quiet` those of them that gave no junk.
    `wanted_not_english` and `found_not_english` are of the transcripts in other languages.
    """
    median: dict[str, float]
    """For one transcript: `calls`, `input_tokens`, `output_tokens`, `cost` and `seconds`."""
    transcripts: list[Scored]


def _evaluation_lines(
    evaluation: Evaluation,
    *,
    verbose: Annotated[bool, Help("Show each block and miss.", "-v")] = False,
) -> Iterator[str]:
    for each in evaluation.transcripts:
        useful = sum(block.verdict == "useful" for block in each.blocks)
        found = each.wanted - len(each.missed)
        score = f"{found} of {each.wanted} found, {useful} of {len(each.blocks)} useful"
        yield f"{each.path.name}: {each.error or score}"
        if verbose:
            yield from (f"  {block.verdict:7}{block.text}" for block in each.blocks)
            yield from (f"  missed {summary}" for summary in each.missed)
    counts, median = evaluation.counts, evaluation.median
    yield (
        f"{evaluation.model}: recall {evaluation.recall:.2f} "
        f"({counts['found']}/{counts['wanted']}), precision {evaluation.precision:.2f} "
        f"({counts['useful']}/{counts['blocks']}), {counts['stale']} stale"
    )
    if counts["empty"]:
        yield f"With nothing to keep: {counts['quiet']} of {counts['empty']} gave no junk"
    if wanted := counts["wanted_not_english"]:
        yield f"In other languages than English: {counts['found_not_english']} of {wanted} found"
    yield (
        f"Median a transcript: {median['calls']:g} calls, {median['input_tokens']:,.0f} tokens in, "
        f"{median['output_tokens']:,.0f} out, ${median['cost']:.4f}, {median['seconds']:.0f} s"
    )


@command("eval", _evaluation_lines, fails=lambda evaluation: evaluation.counts["failed"])
def evaluate(
    folder: Annotated[str | Path, Help("Transcripts, each with NAME.expected.json.")],
    *,
    progress: Progress | None = None,
) -> Evaluation:
    """Score the configured model on labelled transcripts.

    Each is graded in a throwaway store. The calls count against the caps.
    """
    if not (folder := Path(folder).expanduser()).is_dir():
        raise InputError(f"{folder}: no such folder. Name one that holds labelled transcripts.")
    labelled = scoring.labelled_transcripts(folder)
    scored = []
    with open_workspace(None, progress) as workspace:
        for done, (path, labels) in enumerate(labelled):
            workspace.progress("Scoring transcripts", done, len(labelled))
            ledger, started = Ledger(workspace.db, workspace.settings.limits), time.monotonic()
            sessions = _grade_apart(workspace, path, grader_for(workspace, True, ledger))
            verdicts, missed = scoring.score([b for s in sessions for b in s.blocks], labels)
            scored.append(
                Scored(
                    path=path,
                    language=labels.language,
                    wanted=len(labels.keep),
                    blocks=verdicts,
                    missed=missed,
                    usage=ledger.usage(),
                    cost=ledger.cost(),
                    seconds=round(time.monotonic() - started, 1),
                    error=next((s.reason for s in sessions if s.reason), None),
                )
            )
        workspace.progress("Scoring transcripts", len(labelled), len(labelled))
        return _totalled(workspace.settings.model, scored)


def _grade_apart(real: Workspace, path: Path, grader: Grader) -> list[SessionResult]:
    with tempfile.TemporaryDirectory() as home, closing(Database(Path(home, "state.sqlite"))) as db:
        scratch = Workspace(Path(home), db, Path(home), real.progress)
        worker = Worker(scratch, Sources(scratch, [path]))
        worker.take_in()
        return worker.grade(grader)


def _totalled(model: str, scored: list[Scored]) -> Evaluation:
    count = Counter(dict.fromkeys(("useful", "repeat", "junk", "stale"), 0))
    for each in scored:
        count.update(block.verdict for block in each.blocks)
        count.update(
            wanted=each.wanted,
            found=each.wanted - len(each.missed),
            blocks=len(each.blocks),
            failed=int(bool(each.error)),
            empty=int(not each.wanted),
            quiet=int(not each.wanted and all(b.verdict == "useful" for b in each.blocks)),
            wanted_not_english=each.wanted * (each.language != "en"),
            found_not_english=(each.wanted - len(each.missed)) * (each.language != "en"),
        )
    costs = [
        each.usage.model_dump() | {"cost": each.cost, "seconds": each.seconds} for each in scored
    ]
    return Evaluation(
        model=model,
        recall=round(count["found"] / max(1, count["wanted"]), 3),
        precision=round(count["useful"] / max(1, count["blocks"]), 3),
        counts=dict(count),
        median={name: median(cost[name] for cost in costs) for name in costs[0]},
        transcripts=scored,
    )
