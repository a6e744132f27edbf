"""Colleagues: each has a home and a clone of one repository, and uses plain git."""

from dataclasses import dataclass

import pytest

from tests.support import git, repository

STORE = "docs/memory"


@dataclass
class Colleague:
    name: str
    root: object
    enter: object
    cli: object

    def __call__(self, *arguments, **more):
        self.enter(self)
        return self.cli(*arguments, **more)

    def remember(self, text, *flags):
        return self("remember", text, *flags, "--json").json["id"]

    def push(self):
        self.pull()
        git(self.root, "push", "-q", "origin", "main")

    def pull(self):
        git(self.root, "add", "-A")
        git(self.root, "commit", "-q", "--allow-empty", "-m", "wip")
        git(self.root, "pull", "-q", "--no-rebase", "--no-edit", "origin", "main")

    def changes(self):
        return [line[2:].strip() for line in git(self.root, "status", "-suall").splitlines()]

    def files(self):
        return sorted(path for path in (self.root / STORE).rglob("*") if path.is_file())

    def listed(self):
        return {m["text"]: m["labels"] for m in self("list", "--json").json["memories"]}

    def held(self):
        return {each["id"]: each["reasons"] for each in self("review", "--json").json["held"]}


@pytest.fixture
def colleague(tmp_path, monkeypatch, cli):
    origin = tmp_path / "lantern.git"
    git(tmp_path, "clone", "-q", "--bare", repository(tmp_path / "first"), origin)

    def enter(person):
        monkeypatch.setenv("AFTERWORD_HOME", str(tmp_path / person.name / "home"))
        monkeypatch.chdir(person.root)

    def hire(name):
        git(tmp_path, "clone", "-q", origin, root := tmp_path / name / "lantern")
        git(root, "config", "user.name", name)
        return Colleague(name, root, enter, cli)

    return hire


@pytest.fixture
def one(colleague):
    (person := colleague("one"))("share", STORE)
    person.push()
    return person


@pytest.fixture
def two(one, colleague):
    (person := colleague("two"))("share")
    return person
