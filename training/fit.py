"""Fit all the weights: python -m training.fit FOLDER_OF_LABELLED_SESSIONS [WORK_FOLDER]

Finished steps are kept in the work folder (`build/training`), so a stopped run goes on from there.
"""

import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score

from afterword.pipeline.extraction import encoder
from afterword.pipeline.extraction.encoder import Reading, Voice
from afterword.pipeline.extraction.ranking import Ranking
from afterword.pipeline.fitted.models import WEIGHTS
from training import examples, linear, tuning, wording
from training.examples import FOLDS, Example, Session
from training.network import Network, averaged, export

_WORDED_FROM = 0.55
"""Below what the product words, so that the judge also sees weaker passages."""


def main(folder: Path, work: Path) -> None:
    work.mkdir(parents=True, exist_ok=True)
    sessions = examples.sessions(folder)
    networks = tuning.fold_networks(sessions, work)
    export(shipped := averaged(networks), WEIGHTS)
    # The linear models must learn how far to trust the encoder on sessions that it has not seen.
    for session in sessions:
        outputs = networks[session.fold].outputs(session.examples())
        for sentence, row in zip(session.sentences, outputs, strict=True):
            vars(sentence)["reading"] = Reading.of(row.tolist())
    models = {
        "sentence": linear.fitted(linear.sentence_cases(sessions)),
        "companion": linear.fitted(linear.companion_cases(sessions)),
    }
    linear.save(models)
    worded = wording.wordings(sessions, _WORDED_FROM, work)
    readers = [partial(_read, network) for network in networks]
    linear.save({"memory": linear.fitted(linear.memory_cases(worded, readers))})
    _compare(sessions)
    _check_written(shipped)


def _read(network: Network, voice: Voice, text: str) -> Reading:
    return Reading.of(network.outputs([Example(voice, text)])[0].tolist())


def _check_written(network: Network) -> None:
    held_out = [e for files in tuning.WRITTEN for e in examples.written(files)[:: tuning.HELD_OUT]]
    wanted = [(each.lasts or 0) > 0.5 for each in held_out]
    odds = network.outputs(held_out)[:, encoder.QUALITIES.index("lasts")]
    print(f"Written examples that were held out: {average_precision_score(wanted, odds):.2f}")


def _compare(sessions: Sequence[Session]) -> None:
    """Average precision in finding the sentences that last, for owners that were held out."""
    said = [(session, each) for session in sessions for each in session.examples()]
    wanted = [(each.key or 0) > 0.5 for _, each in said]
    examples_only = [each for _, each in said]
    vectors = Network([each.text for each in examples_only]).outputs(examples_only, True).numpy()
    frozen = {}
    for fold in range(FOLDS):
        seen = [at for at, (session, _) in enumerate(said) if session.fold != fold]
        probe = LogisticRegression(C=0.05, max_iter=300).fit(
            vectors[seen], [wanted[n] for n in seen]
        )
        frozen[fold] = probe.decision_function(vectors)
    scores = {
        "Frozen vectors": [frozen[session.fold][at] for at, (session, _) in enumerate(said)],
        "Fine-tuned": [each.reading.key for session in sessions for each in session.sentences],
        "With context": [odds for s in sessions for odds in Ranking(s.sentences).odds.values()],
    }
    for name, each in scores.items():
        print(f"{name}: {average_precision_score(wanted, each):.2f}")


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    main(Path(sys.argv[1]), Path([*sys.argv[2:], "build/training"][0]))
