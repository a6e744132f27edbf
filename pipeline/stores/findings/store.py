"""A project's folder of runs, with its settings and its dismissals."""

import logging
import re
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from typing import Any

from afterword.config.errors import ConfigError, InputError
from afterword.config.limits import LARGEST_FILE, LARGEST_SETTINGS
from afterword.pipeline.markdown import escaping
from afterword.pipeline.markdown.document import Document
from afterword.pipeline.markdown.editing import Files
from afterword.pipeline.reports.findings import Finding
from afterword.pipeline.search.records import Record, Shelf
from afterword.pipeline.storage.files import Edit, is_inside, stays_inside
from afterword.pipeline.stores.findings import sessions
from afterword.pipeline.stores.findings.sessions import Run
from afterword.pipeline.stores.places import Places
from afterword.pipeline.text import bounded
from afterword.pipeline.text.dates import start_of
from afterword.pipeline.text.decoding import tidied, whole_number

log = logging.getLogger(__name__)

KIND = "finding"
CONFIG = ".ds-ops-config.yml"
SESSION_NAME = re.compile(r"\d{4}-\d\d-\d\d-.+\.md", re.IGNORECASE)
KEPT_OF_DESCRIPTION = 300
"""In a dismissal, so pairing compares no more than that."""
_DISMISSAL = re.compile(r"[-*] (\S+): (?>(.*?) <!-- finding (?=\{))(.*\}) -->")
_HEAD_BYTES = 8192


@dataclass(frozen=True)
class FindingsStore:
    root: Path
    folder: Path
    retain_count: int
    auto_save: bool
    comparison_window: int
    system: str
    component_count: int | None
    project: str

    def paths(self) -> list[Path]:
        found = self.folder.iterdir() if self.folder.is_dir() else []
        return sorted(
            p
            for p in found
            if SESSION_NAME.fullmatch(p.name) and p.is_file() and not p.is_symlink()
        )

    def runs(self) -> list[Run]:
        """Oldest first, with dismissals. A file that does not parse is named and skipped."""
        runs, damaged = self.read()
        for message in damaged.values():
            log.warning("%s", message)
        return runs

    def read(self) -> tuple[list[Run], dict[Path, str]]:
        """The runs, and what is wrong with each file that is none."""
        runs, damaged = [], {}
        for path in self.paths():
            try:
                run = sessions.parse(path, bounded.read_bytes(path, LARGEST_FILE))
            except InputError as error:
                damaged[path] = f"{error} It is skipped meanwhile."
            except ValueError as error:
                damaged[path] = f"{path}: skipped ({error})."
            else:
                runs.append(self.with_dismissals(run))
        return sorted(runs, key=lambda run: run.order), damaged

    def with_dismissals(self, run: Run) -> Run:
        reasons = {finding.key: finding.dismissed for finding in self.dismissed()}
        findings = [
            f.model_copy(update={"dismissed": reasons[f.key]}) if f.key in reasons else f
            for f in run.findings
        ]
        return replace(run, findings=findings)

    def shelves(self) -> list[Shelf]:
        """Each skill's newest run: older ones would only repeat it."""
        heads = []
        for path in self.paths():
            try:
                with path.open("rb") as file:
                    heads.append(sessions.parse_head(path, file.read(_HEAD_BYTES)))
            except (OSError, ValueError):
                continue
        newest = {run.skill: run.path.name for run in sorted(heads, key=lambda run: run.order)}
        return [Shelf(self.folder, self.project, _records, only=tuple(sorted(newest.values())))]

    def remove(self, files: Files, record: Record) -> None:
        """A run is the audit's own account, so its finding is dismissed and not cut out."""
        run = sessions.parse(record.path, files.read(record.path) or b"")
        for finding in run.findings:
            if finding.key == record.id:
                files.put(self._dismissals, self.dismiss(finding, "Forgotten.").after)

    def supersede(self, files: Files, record: Record, successor: str) -> bool:
        return False  # Only the next run can.

    @property
    def _dismissals(self) -> Path:
        return self.folder / "dismissed.md"

    def dismissed(self) -> list[Finding]:
        """Each with enough of its text to be recognised after its runs have been pruned."""
        found: list[Finding] = []
        if (path := self._dismissals).is_symlink() or not path.is_file():
            return found
        for line in tidied(bounded.read_text(path, LARGEST_FILE)).split("\n"):
            if not (dismissal := _DISMISSAL.match(line)):
                continue
            key, reason, note = dismissal.groups()
            try:
                given = {"key": key, "dismissed": escaping.unescape(reason)}
                found.append(Finding.model_validate(bounded.load_json(note) | given))
            except ValueError:
                log.warning("%s: the line for %s is damaged. Dismiss it again.", path, key)
        return found

    def dismiss(self, finding: Finding, reason: str) -> Edit:
        if self._dismissals.is_symlink():
            raise ConfigError(f"{self._dismissals}: is a link. Replace it with a plain file.")
        document = Document.read(self._dismissals)
        if not document.lines:
            document.insert(
                0, ["# Dismissed findings", "", "Delete a line to reopen its finding.", ""]
            )
        note = escaping.comment(
            "finding",
            finding.model_dump(include={"id", "title", "category", "subject"})
            | finding.model_dump(include={"rule", "fingerprint"}, exclude_defaults=True)
            | {"description": finding.description[:KEPT_OF_DESCRIPTION]},
        )
        old = [
            at for at, line in enumerate(document.lines) if line.startswith(f"- {finding.key}: ")
        ]
        at = old[0] if old else len(document.lines)
        document.replace(at, at + bool(old), [f"- {finding.key}: {escaping.inline(reason)} {note}"])
        return document.edit()

    def surplus(self, runs: list[Run], today: date) -> list[Path]:
        """The oldest files past `retain_count`, sparing this quarter's."""
        quarter = today.replace(month=today.month - (today.month - 1) % 3, day=1)
        return [
            run.path for run in runs[: max(0, len(runs) - self.retain_count)] if run.day < quarter
        ]


def open_store(root: Path, project: str = "") -> FindingsStore:
    """Raises `ConfigError`."""
    path = root / CONFIG
    if not stays_inside(path, root):
        raise ConfigError(f"{path}: links out of the project. Replace it with a plain file.")
    values = _read_yaml(path)
    memory, system = (
        part if isinstance(part := values.get(name), dict) else {} for name in ("memory", "system")
    )

    def positive(name: str, default: int) -> int:
        if not (value := whole_number(str(memory.get(name, default)))):
            raise ConfigError(f"{path}: `memory.{name}` must be a positive whole number.")
        return value

    folder = root / str(memory.get("directory") or ".ds-ops/sessions").replace("\\", "/")
    if (
        "\0" in str(folder)
        or not is_inside(folder, root)
        or is_inside(folder, root / ".git")
        or "~" in folder.parts
    ):
        raise ConfigError(
            f"{path}: the sessions folder {folder} lies outside the project. Set "
            "`memory.directory` to one inside it."
        )
    count = str(system.get("component_count", ""))
    return FindingsStore(
        root=root,
        folder=folder.resolve(),
        retain_count=positive("retain_count", 12),
        auto_save=str(memory.get("auto_save", True)).lower() not in ("false", "no", "off", "0"),
        comparison_window=positive("comparison_window", 3),
        system=str(system.get("name") or ""),
        component_count=whole_number(count),
        project=project,
    )


def unless_misconfigured(places: Places) -> FindingsStore | None:
    try:
        return open_store(places.root, places.key)
    except ConfigError as error:
        log.warning("%s", error)
        return None


def _read_yaml(path: Path) -> dict[str, Any]:
    if not path.is_file():
        return {}
    import yaml

    text = tidied(bounded.read_text(path, LARGEST_SETTINGS))
    try:
        bounded.check_yaml(text)
        values = yaml.safe_load(text)
    except (yaml.YAMLError, ValueError, LookupError, AttributeError) as error:
        # The last two come from a value that does not fit its tag, such as `!!bool maybe`.
        raise ConfigError(
            f"{path}: not valid YAML ({' '.join(str(error).split())[:160]}). Correct it."
        ) from None
    return values if isinstance(values, dict) else {}


def _records(path: Path, content: bytes) -> list[Record]:
    run = sessions.parse(path, content)
    return [
        Record(
            id=finding.key,
            kind=KIND,
            type=f"{finding.severity.lower()} finding" if finding.is_open else "fixed finding",
            path=path,
            title=finding.title,
            text=finding.description or finding.title,
            cues=" ".join(filter(None, [finding.id, run.skill, finding.category, finding.subject])),
            recorded=start_of(run.day),
        )
        for finding in run.findings
    ]
