"""Imported once by the fork server, so that no child spends seconds on imports."""

import gc
import pkgutil
from contextlib import closing
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

import afterword
from afterword.config.progress import silent
from afterword.config.settings import Settings
from afterword.graders.choice import ModelGrader
from afterword.graders.ledger import Ledger
from afterword.pipeline.extraction import encoder
from afterword.pipeline.markdown import sections
from afterword.pipeline.storage.database import Database
from tests.support import Endpoint, parrot

for module in pkgutil.walk_packages(afterword.__path__, "afterword."):
    if module.name.startswith(("afterword.commands", "afterword.pipeline")):
        import_module(module.name)
for name in "lance lancedb onnxruntime tokenizers numpy.ma tests.faults.stopping".split():
    import_module(name)
encoder.read("user", "Loads the weights")
sections.sections(["# Loads the parser"])

# litellm and instructor import much of themselves during their first call.
with (
    TemporaryDirectory() as folder,
    closing(Database(Path(folder, "state.sqlite"))) as db,
    closing(Endpoint(parrot())) as endpoint,
):
    settings = Settings(model="openai/scripted", api_base=endpoint.address)
    ModelGrader(settings, Ledger(db, settings.limits), False, silent).judge("One.", "Other.")
gc.freeze()
