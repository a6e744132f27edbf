"""Fine-tune the encoder once for each fold of owners."""

import random
from collections.abc import Callable, Sequence
from pathlib import Path

import torch

from training.examples import FOLDS, Example, Session, written
from training.network import Network, averaged, tuned

WRITTEN = "written/*.tsv", "plain.tsv"
HELD_OUT = 20
"""One written example in so many is only measured on."""
_JUNK_SHOWN = 0.3
_REVISED = 1500


def fold_networks(sessions: list[Session], work: Path) -> list[Network]:
    """Each has seen the written examples, and the sessions of all folds but its own."""
    random.seed(0)
    torch.manual_seed(0)
    real = [[e for s in sessions if s.fold == fold for e in s.examples()] for fold in range(FOLDS)]
    varied, plain = (
        [each for at, each in enumerate(written(files)) if at % HELD_OUT] for files in WRITTEN
    )
    texts = [each.text for part in (varied, *real) for each in part]
    start = _kept(work / "written.pt", lambda: tuned(Network(texts), [varied] * 2, 1.2e-4))

    def without(fold: int) -> Network:
        seen = [each for other in range(FOLDS) if other != fold for each in real[other]]
        epochs = [_epoch(seen, varied), _epoch(seen, varied)]
        network = _kept(work / f"fold-{fold}.pt", lambda: tuned(start, epochs, 5e-5))
        # Last, what tells a person's plain rule from all else that they say.
        persons = [each for each in seen if each.alone is not None]
        last = plain + persons + random.sample(varied, 1000) + random.sample(epochs[0], 500)
        revised = _kept(work / f"plain-{fold}.pt", lambda: tuned(network, [last], 5e-5))
        return averaged([network, revised])  # Alone, it has lost some of the ranking.

    return [*map(without, range(FOLDS))]


def _epoch(real: Sequence[Example], varied: Sequence[Example]) -> list[Example]:
    marked = [each for each in real if each.key or each.kind or random.random() < _JUNK_SHOWN]
    return marked + random.sample(varied, _REVISED)


def _kept(path: Path, make: Callable[[], Network]) -> Network:
    if not path.is_file():
        torch.save(make(), path)
        print(f"Tuned {path.stem}.", flush=True)
    return torch.load(path, weights_only=False)
