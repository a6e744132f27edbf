"""The linear models that weigh the encoder's readings with what surrounds a sentence."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np
from sklearn.linear_model import LogisticRegression

from afterword.pipeline.extraction import judge
from afterword.pipeline.extraction.encoder import Reader
from afterword.pipeline.extraction.passages import companion_signs
from afterword.pipeline.extraction.ranking import Ranking
from afterword.pipeline.extraction.sifting import grounded
from afterword.pipeline.fitted.models import WEIGHTS, linear_models
from afterword.pipeline.text.digests import digest
from training.examples import DATA, WORTH, Session, rows
from training.wording import Worded

Case = tuple[Mapping[str, float], float]
"""Signs, and how far the answer is yes."""


def fitted(cases: Iterable[Case]) -> dict[str, float]:
    signs, answers = zip(*cases, strict=True)
    table, wanted = np.array([[*each.values()] for each in signs], float), np.array(answers, float)
    centre, spread = table.mean(0), table.std(0) + 1e-6
    both_ways = np.tile((table - centre) / spread, (2, 1))
    model = LogisticRegression(C=0.1, max_iter=1000)
    model.fit(both_ways, np.repeat([1, 0], len(table)), np.concatenate([wanted, 1 - wanted]))
    weights = model.coef_[0] / spread
    named = {"bias": model.intercept_[0] - weights @ centre} | dict(
        zip(signs[0], weights, strict=True)
    )
    return {name: round(float(weight), 4) for name, weight in named.items()}


def save(models: dict[str, dict[str, float]]) -> None:
    """Beside the others."""
    text = json.dumps(linear_models() | models, indent=1)
    (WEIGHTS / "linear.json").write_text(text + "\n", encoding="utf-8")
    linear_models.cache_clear()


def sentence_cases(sessions: Sequence[Session]) -> Iterator[Case]:
    for session in sessions:
        ranking = Ranking(session.sentences)
        for at, sentence in enumerate(session.sentences):
            yield ranking.signs(sentence), session.worth(at) * ("reversed" not in session.marks[at])


def companion_cases(sessions: Sequence[Session]) -> Iterator[Case]:
    for session in sessions:
        ranking = Ranking(session.sentences)
        for point in filter(None, session.points):
            heart = max(point, key=lambda each: each.reading.key)
            for other in (each for each in session.sentences if each is not heart):
                yield companion_signs(ranking, heart, other), other in point


def memory_cases(worded: Iterable[Worded], readers: Sequence[Reader]) -> Iterator[Case]:
    """A wording that no model has labelled counts as useful if it matches the session's items."""
    read = {(row["session"], row["digest"]): row["worth"] for row in rows(DATA / "memories.tsv")}
    for each in worded:
        reader, labels = readers[each.session.fold], each.session.labels
        if note := grounded(each.candidate, each.wording):
            text = f"{note.title}\n{note.text}"
            is_useful = any(item.matches(text) for item in labels.keep + labels.allowed)
            answer = float(is_useful and not any(item.matches(text) for item in labels.never))
            if worth := read.get((each.session.name, digest(each.wording.text, length=8))):
                answer = WORTH[worth]
            yield judge.signs(note.text, reader), answer
