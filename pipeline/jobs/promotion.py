"""Work off the staged backlog through the auto gate."""

import json
from collections import Counter
from typing import TYPE_CHECKING

from afterword.config.errors import AfterwordError
from afterword.pipeline.blocks.kinds import Hold, Value
from afterword.pipeline.jobs import staging_files
from afterword.pipeline.storage.database import PROMOTION_ERRORS
from afterword.pipeline.workspace import Workspace

if TYPE_CHECKING:
    from afterword.pipeline.gate.report import Item
    from afterword.pipeline.search.matching import Judge

_BLOCKS_A_BATCH = 1000
"""A batch compares each block with each, and holds the write lock while it is written."""


class Promotee(Value):
    """A block that was stored or held."""

    id: str
    project: str
    text: str
    """Empty if it is sensitive."""
    reasons: list[Hold] = []
    """Why it is held."""


class Promoted(Value):
    written: int
    duplicates: int
    held: int
    blocked: int
    dropped: int
    waiting: int
    failures: list[str]
    batches: list[str]
    stored: list[Promotee] = []
    for_review: list[Promotee] = []
    unshared: int = 0
    """Of those stored, how many are of a project that shares, and are offered in `review`."""

    @property
    def summary(self) -> str:
        counts = {
            "already known": self.duplicates,
            "private until you share them in `afterword review`": self.unshared,
            "held for `afterword review`": self.held,
            "blocked": self.blocked,
            "dropped": self.dropped,
            "waiting for the model": self.waiting,
        }
        others = (f"; {number} {what}" for what, number in counts.items() if number)
        return f"Stored {self.written}{''.join(others)}."

    def after(self, earlier: "Promoted | None") -> "Promoted":
        """Both passes together. What waited or failed in the first was tried again in this one."""
        summed = (
            "written",
            "unshared",
            "duplicates",
            "held",
            "blocked",
            "dropped",
            "batches",
            "stored",
            "for_review",
        )
        totals = (
            {name: getattr(earlier, name) + getattr(self, name) for name in summed}
            if earlier
            else {}
        )
        return self.model_copy(update=totals)


def promote_backlog(workspace: Workspace, judge: "Judge") -> Promoted:
    staging_files.write_out(workspace)
    count: Counter[str] = Counter()
    failures: list[str] = []
    batches: list[str] = []
    listed: dict[str, list[Promotee]] = {"written": [], "held": []}
    for project in workspace.all_projects():
        try:
            store = workspace.store(project, background=True)
            failures += staging_files.take_in(workspace, project, staging_files.listed(store))
            entries = workspace.backlog.entries("staged", [project.key])
            for start in range(0, len(entries), _BLOCKS_A_BATCH):
                from afterword.pipeline.jobs.saving import Saver

                if len(entries) > _BLOCKS_A_BATCH:
                    workspace.progress("Storing memories", start, len(entries))
                blocks = [entry.block for entry in entries[start : start + _BLOCKS_A_BATCH]]
                saver = Saver(workspace, project, "background")
                saved = saver.save(blocks, judge, "promoted the staged backlog")
                count.update(item.outcome for item in saved.items)
                if workspace.store(project).is_shared:
                    new = (i.path for i in saved.items if i.outcome == "written" and i.path)
                    count["unshared"] += sum(map(store.shelf.holds, new))
                failures += [item.reason for item in saved.items if item.outcome == "failed"]
                for item in (item for item in saved.items if item.outcome in listed):
                    listed[item.outcome].append(_promotee(item, project.name))
                batches += filter(None, [saved.batch])
            if len(entries) > _BLOCKS_A_BATCH:
                workspace.progress("Storing memories", len(entries), len(entries))
        except (AfterwordError, OSError) as error:  # The other projects go on.
            failures.append(str(error))
    failures = list(dict.fromkeys(failures))
    workspace.db.set_mark(PROMOTION_ERRORS, json.dumps(failures) if failures else None)
    return Promoted(
        written=count["written"],
        unshared=count["unshared"],
        duplicates=count["duplicate"],
        held=count["held"],
        blocked=count["blocked"],
        dropped=count["dropped"] + count["outdated"],
        waiting=count["waiting"],
        failures=failures,
        batches=batches,
        stored=listed["written"],
        for_review=listed["held"],
    )


def _promotee(item: "Item", project: str) -> Promotee:
    text = item.detail if item.record == "memory" else f"{item.record}: {item.title}"
    text = "" if Hold.SENSITIVE in item.holds else text
    reasons = item.holds if item.outcome == "held" else []
    return Promotee(id=item.stored_as or item.id, project=project, text=text, reasons=reasons)
