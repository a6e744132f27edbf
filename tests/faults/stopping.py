"""Run a command in a process that dies, or whose disk fills, at its Nth write.

Writes are found by watching the interpreter and SQLite, so a new one needs no new test.
"""

import errno
import io
import os
import re
import signal
import sqlite3
import sys
from contextlib import redirect_stderr, redirect_stdout

import afterword
from afterword.cli.app import run_app
from afterword.pipeline.jobs.opening import open_workspace

DIED = 86
IS_LONG = bool(os.environ.get("AFTERWORD_LONG_TESTS"))

_CHANGES = re.compile(r"\s*(INSERT|UPDATE|DELETE|REPLACE)", re.IGNORECASE)


class Disk:
    """Counts the writes below a folder, and goes wrong at one of them."""

    def __init__(self, folder, fault, at):
        self._folder, self._fault, self._at = str(folder), fault, at
        self.writes, self.is_full = 0, False

    def covers(self, path):
        is_index = re.search(r"home/(sessions-)?index/", path)
        return (
            path.startswith(self._folder)
            and not path.endswith(".lock")
            and (IS_LONG or not is_index)
        )

    def has_room(self):
        """Called before each write."""
        self.writes += 1
        if self.writes == self._at:
            if self._fault == "death":
                os._exit(DIED)
            self.is_full = True
            import resource

            # Lance writes from Rust, where only the kernel can refuse it.
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))
        return not self.is_full

    def watch_files(self, event, arguments):
        if (
            event == "ctypes.dlsym" and arguments[1] == "renameat2"
        ):  # Two files are to change places.
            event, arguments = "os.rename", [self._folder]
        if event not in ("open", "os.rename", "os.remove") or not self.covers(
            path := str(arguments[0])
        ):
            return
        if event == "os.remove":
            if os.path.lexists(path):
                self.has_room()  # Removing needs none.
        elif (event != "open" or arguments[2] & (os.O_WRONLY | os.O_RDWR)) and not self.has_room():
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), path)

    def watch_databases(self):
        disk, connect = self, sqlite3.connect

        class Watched(sqlite3.Connection):
            def __init__(self, path, **options):
                super().__init__(path, **options)
                self._is_watched = disk.covers(str(path))

            def execute(self, sql, *values):
                if _CHANGES.match(sql) and not self.in_transaction and self.isolation_level is None:
                    self._commit_ahead()
                return super().execute(sql, *values)

            def __exit__(self, kind, *rest):
                if kind is None and self.in_transaction:
                    self._commit_ahead()
                return super().__exit__(kind, *rest)

            def _commit_ahead(self):
                if self._is_watched and not disk.has_room():
                    self.rollback()
                    raise sqlite3.OperationalError("database or disk is full")

        sqlite3.connect = lambda *given, **named: connect(*given, **named, factory=Watched)


def command(*arguments):
    sys.argv = ["afterword", *map(str, arguments)]
    run_app()


def edit_files(changes):
    """One `Workspace.editing` batch. `changes` maps names in the project to texts."""
    try:
        with open_workspace(None) as workspace, workspace.editing("moved notes") as files:
            for name, text in changes.items():
                files.put(workspace.project.root / name, text and text.encode())
    except (afterword.AfterwordError, sqlite3.OperationalError) as error:
        print(error, file=sys.stderr)
        sys.exit(1)


def child(report, environment, folder, fault, at, action, arguments):
    """Sends `report` the exit code, the messages and the number of writes, unless it dies."""
    os.environ.clear()
    os.environ.update(environment)
    os.nice = os.fsync = lambda _: 0  # Neither matters when it is only the process that dies.
    disk, messages, code = Disk(folder, fault, at), io.StringIO(), 0
    disk.watch_databases()
    sys.addaudithook(disk.watch_files)
    with redirect_stdout(messages), redirect_stderr(messages):
        try:
            globals()[action](*arguments)
        except SystemExit as stopped:
            code = stopped.code or 0
    report.send((code, messages.getvalue(), disk.writes))
