"""Have a grader sort a report's doubtful passages."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from afterword.pipeline.text.sensitive import class_of
from afterword.pipeline.workspace import Workspace

if TYPE_CHECKING:
    from afterword.pipeline.extraction.grader import Grader
    from afterword.pipeline.reports.reading import Triage


def triage_of(workspace: Workspace, grader: "Grader") -> "Triage":
    """A passage that the model may not see is kept as a finding."""

    def triage(passages: Sequence[str]) -> list[bool] | None:
        projects = workspace.all_projects() if grader.is_hosted else []
        classes = [kind for each in projects for kind in workspace.sensitive_classes(each)]
        ignored = [workspace.ignored(each) for each in workspace.all_projects()]
        sent = [p for p in passages if not (class_of(p, classes) or any(on(p) for on in ignored))]
        if (verdicts := grader.triage(sent) if sent else []) is None:
            return None
        judged = dict(zip(sent, verdicts, strict=True))
        return [judged.get(passage, True) for passage in passages]

    return triage
