"""The grader that the settings choose: a model behind the ledger, or none."""

import logging
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING

from afterword.config.errors import ModelError
from afterword.config.progress import Progress
from afterword.config.settings import Settings
from afterword.graders.addresses import address_of, is_loopback
from afterword.graders.agents import agent_for
from afterword.graders.backends import LOCAL, NONE
from afterword.graders.ledger import Ledger

if TYPE_CHECKING:
    from afterword.graders.client import Client
    from afterword.pipeline.extraction.grader import Assignment, Grader, Method, Notes, Wording
    from afterword.pipeline.extraction.sentences import Passage, Sentence
    from afterword.pipeline.reports.judging import Judge
    from afterword.pipeline.search.matching import Relation
    from afterword.pipeline.workspace import Workspace

log = logging.getLogger(__name__)


def grader_for(
    workspace: "Workspace", may_download: bool, ledger: Ledger | None = None
) -> "Grader":
    ledger = ledger or Ledger(workspace.db, workspace.settings.limits)
    if workspace.settings.model.lower() == NONE:
        return NoGrader()
    return ModelGrader(workspace.settings, ledger, may_download, workspace.progress)


class NoGrader:
    """For `none`."""

    method: "Method" = "verbatim"
    is_hosted = False

    def require_model(self) -> None:
        return None

    def fitting(self, assignment: "Assignment") -> int:
        return len(assignment.sentences)

    def read(self, assignment: "Assignment") -> "Notes":
        raise ModelError("No model is set, so none can read a session. Set `model`.")

    def word(self, heart: "Sentence", passage: "Passage") -> None:
        return None

    def auditor(self, may_see: Callable[[str], bool]) -> None:
        return None

    def judge(self, stored: str, new: str) -> None:
        return None


class ModelGrader:
    """Loads nothing until there is something to ask and the ledger allows it."""

    def __init__(
        self, settings: Settings, ledger: Ledger, may_download: bool, progress: Progress
    ) -> None:
        self._settings, self._ledger = settings, ledger
        self._may_download, self._progress = may_download, progress
        self._can_judge, self._connecting = True, threading.Lock()
        self._connected: Client | None = None

    @property
    def method(self) -> "Method":
        chosen = self._settings.thorough
        is_capable = self._settings.model.lower() != LOCAL if chosen is None else chosen
        return "whole" if is_capable else "passages"

    @property
    def is_hosted(self) -> bool:
        model = self._settings.model
        return bool(agent_for(model)) or not (
            model.lower() == LOCAL or is_loopback(address_of(self._settings))
        )

    def require_model(self) -> None:
        from afterword.graders.embedded.weights import weights_file

        if self._settings.model.lower() == LOCAL and not weights_file(self._settings).is_file():
            _ = self._client  # It fetches the model if it may, and else notes the fault.

    def fitting(self, assignment: "Assignment") -> int:
        from afterword.graders.reader import fitting

        return fitting(self._client, assignment)

    def read(self, assignment: "Assignment") -> "Notes":
        from afterword.graders.reader import read

        return read(self._client, assignment)

    def word(self, heart: "Sentence", passage: "Passage") -> "Wording | None":
        from afterword.graders.wording import word

        return word(self._client, heart, passage)

    def auditor(self, may_see: Callable[[str], bool]) -> "Judge":
        from afterword.graders.auditor import Auditor

        return Auditor(lambda: self._client, self.method == "whole", may_see)

    def judge(self, stored: str, new: str) -> "Relation | None":
        from afterword.graders.comparer import compare

        if not self._can_judge:
            return None
        try:
            return compare(self._client, stored, new)
        except ModelError as error:
            log.warning("%s Doubtful pairs are kept side by side meanwhile.", error)
            self._can_judge = False
            return None

    @property
    def _client(self) -> "Client":
        from afterword.graders.agents import waiting
        from afterword.graders.client import connect

        settings, ledger = self._settings, self._ledger
        with self._connecting:  # Threads that load litellm at once meet it half imported.
            if not self._connected:
                ledger.check(settings.model)
                waiting.check(settings.model, ledger)
                self._connected = connect(settings, ledger, self._may_download, self._progress)
            return self._connected
