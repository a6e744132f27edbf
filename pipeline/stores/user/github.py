"""Read and post an issue's comments through the `gh` command (U20, U22, U23)."""

import json
import logging
import subprocess
from pathlib import Path

from afterword.config.errors import AfterwordError, InputError
from afterword.pipeline.decoding import well_formed
from afterword.pipeline.secrets import redact
from afterword.pipeline.stores.user.issue_block import Comment
from afterword.pipeline.words import shorten

log = logging.getLogger(__name__)

LABEL = "eama-context"

_SECONDS = 30


class GitHubError(AfterwordError):
    """`gh` is missing, has no access, or failed."""


def comments(folder: Path, number: int) -> list[Comment]:
    reply = _gh(folder, "issue", "view", _issue(number), "--json", "comments")
    try:
        return [
            Comment(
                # A deleted account has no author.
                author=_tidied((each.get("author") or {}).get("login") or "unknown"),
                body=str(each["body"]),
                created=str(each.get("createdAt") or ""),
            )
            for each in json.loads(reply)["comments"]
        ]
    except (ValueError, KeyError, TypeError, AttributeError):
        raise GitHubError(f"gh gave no list of comments for #{number}. Update gh.") from None


def post(folder: Path, number: int, body: str) -> str:
    """Gives the comment's address. A refused label is a warning, or a retry would post twice."""
    address = _gh(folder, "issue", "comment", _issue(number), "--body-file", "-", text=body)
    try:
        _label(folder, number)
    except GitHubError as error:
        log.warning("The comment was posted, but the label %s was not added: %s", LABEL, error)
    return _tidied(address)


def _label(folder: Path, number: int) -> None:
    labelling = "issue", "edit", _issue(number), "--add-label", LABEL
    try:
        _gh(folder, *labelling)
    except GitHubError as error:
        if LABEL not in str(error):  # gh names a label that the repository lacks.
            raise
        _gh(folder, "label", "create", LABEL, "--description", "Holds the user's context")
        _gh(folder, *labelling)


def _issue(number: int) -> str:
    if number < 1:
        raise InputError(f"{number} is not an issue's number. Give one from 1 up.")
    return str(number)


def _gh(folder: Path, *arguments: str, text: str = "") -> str:
    name = f"gh {' '.join(arguments[:2])}"
    try:
        ran = subprocess.run(
            ["gh", *arguments],
            cwd=folder,
            input=text.encode(),
            capture_output=True,
            timeout=_SECONDS,
        )
    except OSError as error:
        raise GitHubError(f"gh: {error.strerror}. Install GitHub's command line.") from None
    except subprocess.TimeoutExpired:
        raise GitHubError(f"`{name}` gave no answer in {_SECONDS} seconds. Try again.") from None
    if ran.returncode:
        cause = _tidied(ran.stderr.decode(errors="replace")) or f"exit {ran.returncode}"
        raise GitHubError(f"`{name}` failed ({cause}). Check `gh auth status` and the number.")
    return ran.stdout.decode(errors="replace")


def _tidied(text: object) -> str:
    return shorten(redact(well_formed(str(text))), 300)
