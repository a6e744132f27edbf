"""Reports that are data already: a scanner's JSON, afterword's own, and CSV."""

import csv
import io

from afterword.pipeline.reports import vocabulary
from afterword.pipeline.reports.findings import Finding, Report
from afterword.pipeline.reports.scanners import npm, sarif
from afterword.pipeline.reports.surroundings import unread_date
from afterword.pipeline.text.bounded import load_json
from afterword.pipeline.text.dates import parse_day
from afterword.pipeline.text.loose_json import Json, as_dict, as_list, as_text


def from_json(text: str, root: str) -> Report:
    """`root` is cut from the front of paths, so that two checkouts agree. Raises `ValueError`."""
    document = load_json(text)
    if not isinstance(document, dict):
        return _own({"findings": document})
    if isinstance(document.get("runs"), list) or ("runs" in document and "version" in document):
        return sarif.read(document, text, root)
    return npm.read(document, text) if npm.wrote(document) else _own(_fields(document))


def _own(given: Json) -> Report:
    if not isinstance(given.get("findings"), list):
        raise ValueError(
            "it is JSON, but not SARIF, `npm audit --json` or an object with `findings`; most "
            "scanners have an option to write SARIF"
        )
    findings, warnings = [], list(filter(as_text, as_list(given.get("warnings"))))
    for number, each in enumerate(given["findings"], 1):
        fields = _fields(each)
        if not (title := fields.get("title") or fields.get("description")):
            raise ValueError(f"finding {number} has no title or description")
        if not (severity := vocabulary.severity_of(str(fields.get("severity", "")))):
            fields["rated"] = False
            warnings.append(f"finding {number} has no known severity, and is taken as Medium.")
        location = fields.pop("location", None)  # Ours is computed; another writer's is a path.
        fields |= {
            "title": title,
            "listed_as": str(fields.get("listed_as", fields.get("id", ""))),
            "id": str(fields.get("id", "")),
            "severity": severity or "Medium",
            "status": vocabulary.status_of(str(fields.get("status", ""))) or "open",
            "subject": fields.get("subject") or as_text(location),
        }
        findings.append(
            Finding.model_validate(fields | {"key": "", "first_seen": None, "dismissed": None})
        )
    metrics = {name: str(value) for name, value in as_dict(given.get("metrics")).items()}
    dated = given.get("day") or given.get("date")
    if not (day := parse_day(dated)) and dated:
        warnings.append(unread_date(str(dated)))
    return Report.model_validate(
        given | {"day": day, "findings": findings, "metrics": metrics, "warnings": warnings}
    )


def _fields(value: object) -> Json:
    return {name.lower(): inner for name, inner in as_dict(value).items() if inner is not None}


def csv_rows(text: str) -> list[tuple[int, list[tuple[str, str]]]] | None:
    """Each row's line and its cells under their headings, or None if this is no such table."""
    for delimiter in ",;\t":
        reader = csv.reader(io.StringIO(text), delimiter=delimiter)
        rows, end = [], 0
        try:
            for row in reader:
                rows.append((end + 1, [cell.strip() for cell in row]))
                end = reader.line_num
        except csv.Error:
            continue
        for at, (_, header) in enumerate(rows[:6]):  # A title may stand above the header.
            columns = set(map(vocabulary.column_of, header))
            is_terse = all(
                len(cell) < 40 and cell[:1] not in "#|*" or cell in ("#", "") for cell in header
            )
            if is_terse and columns & {"title", "description"} and len(columns - {None}) >= 2:
                return [
                    (line, list(zip(header, row, strict=False)))
                    for line, row in rows[at + 1 :]
                    if any(row)
                ]
    return None
