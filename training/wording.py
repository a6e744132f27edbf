"""Have the embedded model word the best passages, so that the judge is fitted to its output."""

import json
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from afterword.config.progress import silent
from afterword.config.settings import Limits, Settings
from afterword.graders.choice import ModelGrader
from afterword.graders.ledger import Ledger
from afterword.graders.wording import render
from afterword.pipeline.extraction.grader import Wording
from afterword.pipeline.extraction.passages import Candidate, candidates
from afterword.pipeline.extraction.ranking import Ranking
from afterword.pipeline.fitted.models import chance
from afterword.pipeline.storage.database import Database
from training.examples import Session

_A_SESSION = 3


@dataclass(frozen=True)
class Worded:
    session: Session
    candidate: Candidate
    wording: Wording


def wordings(sessions: Sequence[Session], least: float, work: Path) -> Iterator[Worded]:
    """The likeliest first. Replies are kept in `work`, since each takes a quarter of a minute."""
    found = [(s, c) for s in sessions for c in islice(candidates(Ranking(s.sentences)), _A_SESSION)]
    path = work / "wordings.json"
    kept = json.loads(path.read_bytes()) if path.is_file() else {}
    settings = Settings(limits=Limits(daily_calls=10_000))
    with tempfile.TemporaryDirectory() as home, closing(Database(Path(home, "state.sqlite"))) as db:
        grader = ModelGrader(settings, Ledger(db, settings.limits), True, silent)
        for session, candidate in sorted(found, key=lambda pair: -pair[1].odds):
            if chance(candidate.odds) < least:
                return
            if (shown := render(candidate.heart, candidate.passage)) not in kept:
                kept[shown] = grader.word(candidate.heart, candidate.passage) or ("", "")
                path.write_text(json.dumps(kept, ensure_ascii=False), encoding="utf-8")
            yield Worded(session, candidate, Wording(*kept[shown]))
