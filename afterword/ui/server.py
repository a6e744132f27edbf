"""Listen on loopback, and open the browser."""

import os
import socket
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from threading import Thread

import uvicorn

import afterword
from afterword.ui.app import create_app
from afterword.ui.guard import LOOPBACK, Keys

_SECONDS_TO_FINISH = 5


def serve(
    announce: Callable[[str], object] = print,
    *,
    port: int = 0,
    open_browser: bool = True,
    project: str | Path | None = None,
) -> None:
    """Serve the page until interrupted. `announce` is given its address once it listens."""
    afterword.status(project=project)  # Bad settings are better told in the terminal.
    with _listen(port) as listener:
        keys = Keys(listener.getsockname()[1])
        config = uvicorn.Config(
            create_app(keys, project),
            lifespan="off",
            ws="none",
            log_config=None,
            access_log=False,  # It would hold the token, and every search.
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=_SECONDS_TO_FINISH,
        )
        announce(keys.address())
        if open_browser:
            # Any user of the machine can read the arguments that a browser was started with.
            Thread(target=_open, args=[keys.address_for_one_use()], daemon=True).start()
        uvicorn.Server(config).run([listener])


def _listen(port: int) -> socket.socket:
    if not 0 <= port <= 65535:
        raise afterword.InputError(f"{port} is not a port. Give one from 1 to 65535, or none.")
    try:
        return socket.create_server((LOOPBACK, port))
    except OSError as error:
        raise afterword.InputError(
            f"Cannot listen on port {port} ({os.strerror(error.errno or 0)}). "
            "Choose another, or leave out --port."
        ) from None


def _open(url: str) -> None:
    """From a process of its own, so that the browser neither prints here nor gets our Ctrl-C."""
    subprocess.run(
        [sys.executable, "-I", "-m", "webbrowser", "-t", url],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
