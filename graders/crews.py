"""The crew that `--workers` and `--cluster` ask for."""

import logging
from collections.abc import Iterator
from contextlib import closing, contextmanager

from afterword.config.errors import InputError
from afterword.config.settings import Settings
from afterword.graders.agents import agent_for
from afterword.graders.backends import LOCAL, NONE
from afterword.graders.ledger import Ledger
from afterword.pipeline.jobs.crew import Crew

log = logging.getLogger(__name__)

MOST_WORKERS = 512


@contextmanager
def crew_for(
    settings: Settings, ledger: Ledger, workers: int | None, cluster: str | None
) -> Iterator[Crew | None]:
    """None where the coordinator is to grade by itself."""
    if workers is not None and not 1 <= workers <= MOST_WORKERS:
        raise InputError(f"--workers must be from 1 to {MOST_WORKERS}.")
    if cluster is not None:
        from afterword.graders.cluster import seats_on
        from afterword.graders.workers import Workers

        with (
            seats_on(cluster.strip(), settings, workers) as seats,
            closing(Workers(seats, ledger, is_remote=True)) as crew,
        ):
            yield crew
    elif (workers or 1) == 1:
        yield None
    elif settings.model.lower() in (LOCAL, NONE) or agent_for(settings.model):
        log.warning(
            "`%s` grades one session at a time. --workers is for a hosted or self-hosted model.",
            settings.model,
        )
        yield None
    else:
        from afterword.graders.workers import Grading, Seat, Workers

        with closing(Workers([Seat(Grading(settings))] * (workers or 1), ledger)) as crew:
            yield crew
