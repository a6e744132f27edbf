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


@contextmanager
def crew_for(
    settings: Settings, ledger: Ledger, workers: int | None, cluster: str | None
) -> Iterator[Crew | None]:
    """None where the coordinator is to grade by itself."""
    if workers in (None, 1) and cluster is None:
        yield None
        return
    from afterword.graders.workers import MOST_WORKERS, Grading, Seat, Workers

    if workers is not None and not 1 <= workers <= MOST_WORKERS:
        raise InputError(f"--workers must be from 1 to {MOST_WORKERS}.")
    if cluster is not None:
        from afterword.graders.cluster import crew_on

        with crew_on(cluster.strip(), settings, ledger, workers) as crew:
            yield crew
    elif settings.model.lower() in (LOCAL, NONE) or agent_for(settings.model):
        log.warning(
            "`%s` grades one session at a time. --workers is for a hosted or self-hosted model.",
            settings.model,
        )
        yield None
    else:
        with closing(Workers([Seat(Grading(settings))] * (workers or 1), ledger)) as crew:
            yield crew
