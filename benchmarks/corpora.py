"""Made-up stores of any size, and LoCoMo as stores."""

import json
import random
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

QUESTION = "why does the checkout test fail now and then"

_PARTS = "billing checkout search export importer scheduler gateway mailer uploader ledger".split()
_TOOLS = "Postgres Redis Kafka nginx Terraform Sentry Celery Vite Docker Grafana".split()
_FACTS = (
    (
        "The {part} service {name} keeps its {tool} connection open for {n} seconds, because "
        "reconnecting is slow."
    ),
    "{tool} drops requests from {name} in {part} above {n} a minute, so the client batches them.",
    "Deploy {name} before {part}, since its {tool} migration {n} adds a column that both read.",
    "The flaky {part} test in {name} comes from a {tool} timeout of {n} ms; retry only that step.",
)


@dataclass(frozen=True)
class Conversation:
    observations: list[tuple[str, set[str]]]
    """Each with the ids of the dialogue turns that it cites."""
    questions: list[tuple[str, set[str]]]

    def cites(self, files: Iterable[str], evidence: set[str]) -> list[bool]:
        """For each file that `write_memory` made of an observation."""
        return [bool(self.observations[int(Path(f).stem[1:])][1] & evidence) for f in files]


def write_memory(store: Path, number: int, text: str) -> None:
    store.mkdir(parents=True, exist_ok=True)
    name = json.dumps(text[:60].rpartition(" ")[0] or text)
    (store / f"m{number}.md").write_text(
        f"---\nname: {name}\ntype: project\n---\n{text}\n", encoding="utf-8"
    )


def made_up(count: int) -> Iterator[str]:
    chance = random.Random(1)
    for number in range(count):
        values = {
            "part": chance.choice(_PARTS),
            "tool": chance.choice(_TOOLS),
            "n": chance.randrange(999),
        }
        yield chance.choice(_FACTS).format(name=f"unit{number}", **values)


def locomo(path: Path) -> list[Conversation]:
    """Questions of categories 1 to 4 whose evidence some observation cites."""
    conversations = []
    for sample in json.loads(path.read_text(encoding="utf-8")):
        sessions = sample["observation"].values()
        observations = [
            (each[0], _turns(each[1]))
            for session in sessions
            for speaker in session.values()
            for each in speaker
        ]
        cited = set().union(*(turns for _, turns in observations))
        asked = [
            (qa["question"], _turns(qa["evidence"])) for qa in sample["qa"] if qa["category"] <= 4
        ]
        conversations.append(
            Conversation(observations, [(q, turns) for q, turns in asked if turns & cited])
        )
    return conversations


def _turns(evidence: object) -> set[str]:
    return set(re.findall(r"D\d+:\d+", str(evidence)))
