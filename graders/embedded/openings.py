"""Keep the model's reading of each prompt's fixed opening, which costs as much as a session.

The files hold only afterword's own instructions and examples, and never any text of a session.
"""

import json
import os
from contextlib import closing, suppress
from http.client import HTTPConnection
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from afterword.pipeline.text.digests import digest

_MOST_FILES = 6


class Openings:
    def __init__(self, server: Any, key: str, folder: Path, model: str) -> None:
        """`model` differs wherever a saved state would not fit."""
        self._server, self._key, self._folder, self._model = server, key, folder, model
        self._met: set[str] = set()

    def prepare(self, opening: list[dict[str, str]]) -> None:
        """If this fails, the next request only takes longer."""
        name = digest(self._model, json.dumps(opening))
        if name in self._met:  # llama.cpp keeps it in memory from then on.
            return
        self._met.add(name)
        with suppress(OSError):
            if not ((self._folder / name).is_file() and self._slot("restore", name)):
                self._save(opening, name)

    def _save(self, opening: list[dict[str, str]], name: str) -> None:
        messages = [*opening, {"role": "user", "content": ""}]
        self._server.handle_chat_completions({"messages": messages, "max_tokens": 1})
        if self._slot("save", draft := f"{name}-{os.getpid()}"):
            (self._folder / draft).replace(self._folder / name)
        for old in sorted(self._folder.iterdir(), key=os.path.getmtime)[:-_MOST_FILES]:
            old.unlink()

    def _slot(self, action: str, name: str) -> bool:
        """The bindings offer this only through the server's own listener."""
        address = urlsplit(self._server.listening_address).netloc
        with closing(HTTPConnection(address, timeout=60)) as connection:
            body, headers = json.dumps({"filename": name}), {"Authorization": f"Bearer {self._key}"}
            connection.request("POST", f"/slots/0?action={action}", body, headers)
            return connection.getresponse().status == 200
