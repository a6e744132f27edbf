"""A project's runs of audits as the page names them, and one finding's way through them."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from afterword.phrases import short_path
from afterword.pipeline.jobs.opening import open_workspace
from afterword.pipeline.reports.findings import Finding
from afterword.pipeline.stores.findings.sessions import Run
from afterword.pipeline.stores.findings.store import open_store
from afterword.pipeline.stores.findings.trends import are_comparable
from afterword.ui import wording


@dataclass(frozen=True)
class Story:
    finding: Finding
    run: Run
    history: list[tuple[str, Finding | None]]
    """By the run's name, from the first that has it. None where it was sought and not reported."""


@dataclass(frozen=True)
class Audits:
    runs: list[Run]
    """Oldest first."""
    names: dict[Path, str]
    """Of the runs. No two of one audit are alike."""
    damaged: list[str]
    """What is wrong with each file that is no run."""

    def story(self, key: str, file: str = "") -> Story | None:
        """As that file has the finding, or else the newest run that does."""
        found = [(run, each) for run in self.runs for each in run.findings if each.key == key]
        if not (chosen := [pair for pair in found if file in ("", pair[0].path.name)]):
            return None
        shown, finding = chosen[-1]
        seen = {run.path: each for run, each in found}
        history = [
            (self.names[run.path], seen.get(run.path))
            for run in self.runs
            if run.path in seen or (run.order > found[0][0].order and are_comparable(run, shown))
        ]
        return Story(finding, shown, history)


def read(project: str | Path | None) -> Audits:
    with open_workspace(project) as workspace:
        runs, damaged = open_store(workspace.project.root).read()
    of_day, so_far = Counter((run.skill, run.day) for run in runs), Counter[object]()
    names = {}
    for run in runs:
        so_far[day := (run.skill, run.day)] += 1
        names[run.path] = wording.day(run.day) + f" (run {so_far[day]})" * (of_day[day] > 1)
    causes = [cause.replace(str(path), short_path(path)) for path, cause in damaged.items()]
    return Audits(runs, names, causes)
