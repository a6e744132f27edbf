"""Give a new run's findings the keys of those that they continue."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from afterword.pipeline.reports.findings import Finding
from afterword.pipeline.reports.judging import Judge
from afterword.pipeline.search.embedder import Embedder
from afterword.pipeline.stores.findings import timeline
from afterword.pipeline.stores.findings.pairing import pair
from afterword.pipeline.stores.findings.sessions import Run, new_key
from afterword.pipeline.stores.findings.store import FindingsStore


def with_keys(
    run: Run,
    runs: Sequence[Run],
    store: FindingsStore,
    embedder: Callable[[], Embedder | None],
    judge: Judge | None = None,
) -> Run:
    """A finding keeps its key, and so its age. A dismissed one does even after runs without it."""
    earlier = [other for other in runs if other.skill == run.skill and other.order < run.order]
    before = [*timeline.comparable_before(run, runs)[-1:], *earlier[-1:]]
    elsewhere = {f.key for other in runs if other.skill != run.skill for f in other.findings}
    pools = {each.path: each.findings for each in before}
    pools[store.folder] = [f for f in store.dismissed() if f.key not in elsewhere]
    was: dict[int, Finding] = {}
    weighed: set[str] = set()
    for pool in pools.values():
        old = [each for each in pool if each.key not in weighed]
        left = [at for at in range(len(run.findings)) if at not in was]
        if old and left:
            paired = pair(
                old, [run.findings[at] for at in left], embedder(), None if weighed else judge
            )
            was |= {left[new]: old[at] for new, at in paired.items()}
        weighed |= {each.key for each in pool}
    findings = [
        _continuing(each, was[at])
        if at in was
        else each.model_copy(
            update={
                "key": new_key(run.day, run.path.name, each.id, each.title),
                "first_seen": run.day,
            }
        )
        for at, each in enumerate(run.findings)
    ]
    return replace(run, findings=findings, follows=before[0].path.name if before else "")


def _continuing(finding: Finding, earlier: Finding) -> Finding:
    """A re-review often gives only the status, and what it leaves unsaid has not changed."""
    kept = ["key", "first_seen", "dismissed"]
    if earlier.rated and not finding.rated and not finding.rule:
        kept += ["severity", "rated"]
    if finding.is_bare:
        kept += ["title", "description", "category", "subject"]
    return finding.model_copy(update={name: getattr(earlier, name) for name in kept})
