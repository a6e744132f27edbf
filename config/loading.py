"""Read settings from TOML files and the environment, and explain what is wrong with them."""

import codecs
import difflib
import os
import tomllib
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from afterword.config import settings
from afterword.config.errors import ConfigError
from afterword.config.limits import LARGEST_SETTINGS, MB
from afterword.config.settings import Layout, ProjectFile, Settings

PROJECT_FILE = ".afterword.toml"
VARIABLES = {
    "AFTERWORD_MODEL": ("model",),
    "AFTERWORD_API_BASE": ("api_base",),
    "AFTERWORD_EMBEDDER": ("embedder",),
    "AFTERWORD_THOROUGH": ("thorough",),
    "AIMAESTRO_API": ("maestro_api",),
    "AFTERWORD_DAILY_CALLS": ("limits", "daily_calls"),
    "AFTERWORD_DAILY_TOKENS": ("limits", "daily_tokens"),
    "AFTERWORD_DAILY_COST": ("limits", "daily_cost"),
}

_Model = TypeVar("_Model", bound=BaseModel)


def load_settings(home: Path) -> Settings:
    path = home / "config.toml"
    values = _read_toml(path)
    origins = {}
    for variable, place in VARIABLES.items():
        table = values.setdefault(place[0], {}) if len(place) > 1 else values
        if (value := os.environ.get(variable, "").strip()) and isinstance(table, dict):
            table[place[-1]] = value
            origins[place] = variable
    return _validated(Settings, values, path, origins)


def load_project_file(root: Path) -> ProjectFile:
    path = root / PROJECT_FILE
    if path.is_symlink() and not Path(os.path.realpath(path)).is_relative_to(root.resolve()):
        raise ConfigError(f"{path}: links out of the project. Replace it with a plain file.")
    values = _read_toml(path)
    if not values:
        return ProjectFile.model_construct()
    for key in values.keys() & Settings.model_fields.keys() - ProjectFile.model_fields.keys():
        raise ConfigError(
            f"{path}: a project cannot set `{key}`. Move it to config.toml in afterword's home."
        )
    project = _validated(ProjectFile, values, path, {})
    pages = _pages(project.memory)
    staging = project.memory.staging if project.memory else None
    for named in filter(None, [project.store, staging, *pages]):
        shapes = PurePosixPath(named), PureWindowsPath(named)
        if named.startswith("~") or any(shape.anchor or ".." in shape.parts for shape in shapes):
            raise ConfigError(f"{path}: `{named}` leaves the project. Give a path inside it.")
        # Git runs some of its own files, and other programs run others.
        is_page = named.lower().endswith(".md") or named not in pages
        if not is_page or ".git" in PureWindowsPath(named.lower()).parts:
            raise ConfigError(f"{path}: `{named}` is no place for memories. Name a Markdown file.")
    store = Path(os.path.relpath(os.path.realpath(root / (project.store or ".")), root.resolve()))
    if {"..", ".git"} & set(map(str.lower, store.parts)):
        raise ConfigError(f"{path}: `{project.store}` links out of the project. Use a real folder.")
    return project


def _pages(layout: Layout | None) -> list[str | None]:
    if layout is None:
        return []
    return [
        *(layout.index, layout.run_log),
        *(scope.index for scope in layout.scopes.values()),
        *(target.path for target in layout.targets.values()),
        *(kind.destination for kind in layout.sensitive.values()),
    ]


def read_text(path: Path) -> str:
    """A settings file's text, which is empty if there is none."""
    try:
        with path.open("rb") as file:
            data = file.read(LARGEST_SETTINGS + 1)
        if len(data) > LARGEST_SETTINGS:
            raise ConfigError(f"{path}: is over {LARGEST_SETTINGS // MB} MB. Restore it.")
        wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        return data.decode("utf-16" if wide else "utf-8-sig")
    except (FileNotFoundError, NotADirectoryError):
        return ""
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}. Check its permissions.") from error
    except UnicodeDecodeError as error:
        raise ConfigError(f"{path}: not UTF-8 text. Save it as UTF-8.") from error


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise ConfigError(f"{path}: not valid TOML: {error}. Correct that line.") from error
    except (RecursionError, ValueError):
        raise ConfigError(f"{path}: a value is too long or nested too deeply. Remove it.") from None


def _validated(
    model: type[_Model], values: dict[str, Any], path: Path, origins: dict[tuple[str, ...], str]
) -> _Model:
    try:
        return model.model_validate(values)
    except ValidationError as error:
        fault = error.errors()[0]
        place = tuple(map(str, fault["loc"]))
        cause = f"{fault['msg']}. Correct or remove it."
        if fault["type"] == "extra_forbidden":
            cause = f"no such setting. {_suggestion(place[-1])}"
        where = origins.get(place) or f"{path}: `{'.'.join(place)}`"
        raise ConfigError(f"{where}: {cause}") from None


def _suggestion(key: str) -> str:
    known = {name: name for name in Settings.model_fields}
    tables: dict[str, type[BaseModel]] = {
        "limits": settings.Limits,
        "transcripts": settings.Transcripts,
        "memory": Layout,
    }
    for table, section in tables.items():
        known |= {name: f"{table}.{name}" for name in section.model_fields}
    close = difflib.get_close_matches(key.lower(), known, n=1)
    return f"Did you mean `{known[close[0]]}`?" if close else "Remove it."
