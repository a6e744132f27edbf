"""Turn a SARIF run's locations into paths in the project, wherever the scan was made."""

import os
import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from urllib.parse import unquote

from afterword.pipeline.text.loose_json import Json, as_dict, as_dicts, as_list, as_text

_ABSOLUTE = re.compile(r"/|[A-Z]:/")
_REMOTE = re.compile(r"(?i)(?!file:)[a-z][a-z\d+.-]+://")
_DEEPEST_FOLDER = 40


def element(array: object, index: object) -> Json:
    """SARIF writes -1 for no index, which Python would take for the last."""
    items = as_list(array)
    return as_dict(items[index]) if isinstance(index, int) and 0 <= index < len(items) else {}


def subjects(run: Json, holders: Sequence[Json], root: str) -> list[str]:
    """For each result or notification: `path:line`, or else the logical name that it gives."""
    places = [_place(run, holder) for holder in holders]
    roots = [_folder(_path(root))] if root else []
    foreign = {path for path, _ in places if is_outside(path) and not path.startswith(tuple(roots))}
    roots += _other_roots(run, foreign, root)
    return [
        next((path.removeprefix(each) for each in roots if path.startswith(each)), path) + suffix
        for path, suffix in places
    ]


def is_outside(path: str) -> bool:
    return bool(_ABSOLUTE.match(path))


def _place(run: Json, holder: Json) -> tuple[str, str]:
    locations = as_dicts(holder.get("locations"))
    for physical in (as_dict(each.get("physicalLocation")) for each in locations):
        if path := _resolved(run, physical.get("artifactLocation")):
            line = str(as_dict(physical.get("region")).get("startLine")).removesuffix(".0")
            return path, f":{line}" if re.fullmatch(r"[1-9][0-9]{0,8}", line) else ""
    for logical in (each for one in locations for each in as_dicts(one.get("logicalLocations"))):
        logical = element(run.get("logicalLocations"), logical.get("index")) | logical
        if name := as_text(logical.get("fullyQualifiedName") or logical.get("name")):
            return "", name
    return _resolved(run, holder.get("analysisTarget")), ""


def _resolved(run: Json, given: object) -> str:
    location = as_dict(given)
    location = (
        as_dict(element(run.get("artifacts"), location.get("index")).get("location")) | location
    )
    bases, path = as_dict(run.get("originalUriBaseIds")), ""
    for _ in range(_DEEPEST_FOLDER):  # Bases may refer to each other in a circle.
        uri = as_text(location.get("uri"))
        if _REMOTE.match(uri):
            return uri + path
        path = posixpath.join(_path(unquote(uri)), path)
        if is_outside(path) or not (
            location := as_dict(bases.get(as_text(location.get("uriBaseId"))))
        ):
            break
    return path and posixpath.normpath(path)


def _path(uri: str) -> str:
    path = re.sub(r"(?i)^file:(//localhost(?=/)|//(?=/|[a-z]:))?", "", uri.replace("\\", "/"))
    return re.sub(r"^/?([A-Za-z]):/", lambda drive: f"{drive[1].upper()}:/", path)


def _folder(path: str) -> str:
    return path.rstrip("/") + "/"


def _other_roots(run: Json, paths: Iterable[str], root: str) -> list[str]:
    """Where the scanned checkout may have been, the likeliest first."""
    named = [
        *as_dict(run.get("originalUriBaseIds")).values(),
        *(each.get("workingDirectory") for each in as_dicts(run.get("invocations"))),
    ]
    mapped = (each.get("mappedTo") for each in as_dicts(run.get("versionControlProvenance")))
    declared = sorted(_absolute_folders(run, named), key=len)
    present, namesakes = Counter[str](), set()
    for parts in (path.split("/") for path in paths if root):
        for at in range(1, min(len(parts), _DEEPEST_FOLDER)):
            folder = "/".join(parts[:at]) + "/"
            present[folder] += os.path.isfile(os.path.join(root, *parts[at:]))
            if parts[at - 1] == os.path.basename(root):
                namesakes.add(folder)
    likeliest = sorted(+present, key=lambda f: (-present[f], f not in declared, len(f), f))[:1]
    # GitHub checks out into `name/name`, so the deepest namesake comes first.
    return [*_absolute_folders(run, mapped), *likeliest, *declared, *sorted(namesakes)[::-1]]


def _absolute_folders(run: Json, locations: Iterable[object]) -> list[str]:
    return [_folder(path) for each in locations if is_outside(path := _resolved(run, each))]
