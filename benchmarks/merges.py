"""Five clones share memories through plain git: python benchmarks/merges.py [SEED [MERGES]]

Before each merge, one clone remembers something new, says what a colleague may have said too, or
changes a value, and accepts what the gate holds. It then pulls from another, with no merge driver.
"""

import os
import random
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from measuring import report
from stub_model import made_up_facts

import afterword

CLONES = 5
CATEGORIES = ("fact", "reference", "decision", "correction", "playbook", "context", "capability")


def git(folder: Path, *arguments: object) -> subprocess.CompletedProcess[str]:
    command = ["git", "-C", folder, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=arguments[0] != "pull")


def enter(clone: Path) -> None:
    os.environ["AFTERWORD_HOME"] = f"{clone}-home"
    os.chdir(clone)


def commit(clone: Path) -> None:
    git(clone, "add", "-A")
    git(clone, "commit", "--allow-empty", "-m", "Add")


def clones_in(folder: Path) -> list[Path]:
    clones = [folder / f"clone{number}" for number in range(CLONES)]
    git(folder, "init", clones[0])
    for clone in clones:
        if clone != clones[0]:
            git(folder, "clone", clones[0], clone)
        git(clone, "config", "user.name", clone.name)
        git(clone, "config", "user.email", f"{clone.name}@example.com")
        enter(clone)
        afterword.share("docs/memory")
        commit(clone)
    return clones


def pull(clone: Path, other: Path) -> bool:
    """Whether it merged."""
    if failed := git(clone, "pull", "--no-rebase", "--no-edit", other, "HEAD").returncode:
        git(clone, "merge", "--abort")
    return not failed


def simulate(folder: Path, seed: int, merges: int) -> None:
    chance, clones, facts = random.Random(seed), clones_in(folder), made_up_facts(seed)
    said: list[str] = []
    conflicts = 0
    for _ in range(merges):
        clone, other = chance.sample(clones, 2)
        enter(clone)
        for _ in range(chance.randint(1, 2)):
            if (kind := chance.random()) < 0.15 and said:
                text = chance.choice(said[-8:])
            elif kind < 0.3:
                job = chance.choice(["export", "backup", "invoice"])
                text = f"The {job} job stops at {chance.randint(100, 999)} rows."
            else:
                text = next(facts)
            stored = afterword.remember(text, category=chance.choice(CATEGORIES))
            if stored.outcome == "held":
                afterword.accept(stored.id)
            said.append(text)
        commit(clone)
        conflicts += not pull(clone, other)
    for clone, other in [
        *((clones[0], c) for c in clones[1:]),
        *((c, clones[0]) for c in clones[1:]),
    ]:
        conflicts += not pull(clone, other)
    lost = doubled = 0
    for clone in clones:
        enter(clone)
        listed = afterword.list_memories().memories
        lost += len({*said} - {each.text for each in listed})
        current = Counter(each.text for each in listed if "superseded" not in each.labels)
        doubled += current.total() - len(current)
    labels = Counter(label for each in listed for label in each.labels)
    files = len([*(clone / "docs/memory").iterdir()])
    print(f"{len({*said})} memories in {files} files, {len(listed)} listed: {dict(labels)}")
    report("Merges with a conflict", conflicts, most=0)
    report("Memories lost, summed over the clones", lost, most=0)
    report("Memories shown twice, summed over the clones", doubled, most=0)


if __name__ == "__main__":
    os.environ |= {"AFTERWORD_MODEL": "none", "GIT_CONFIG_GLOBAL": os.devnull}
    seed, merges = map(int, [*sys.argv[1:], *("1", "200")[len(sys.argv[1:]) :]])
    with tempfile.TemporaryDirectory() as scratch:
        simulate(Path(scratch).resolve(), seed, merges)
