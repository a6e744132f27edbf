"""A memory for coding agents that people can trust.

Every command is a function here. Names load on first use, so importing the package costs nothing.
"""

import os

from afterword.config.errors import AfterwordError as AfterwordError
from afterword.config.errors import InputError as InputError

# Read by onnxruntime as it is imported, before any call of ours could turn its telemetry off.
os.environ["ORT_DISABLE_TELEMETRY"] = os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

TYPE_CHECKING = False  # Importing typing would double the time of `import afterword`.

if TYPE_CHECKING:
    from afterword.commands import drift as drift
    from afterword.commands import episode as episode
    from afterword.commands import messages as messages
    from afterword.commands import records as records
    from afterword.commands import state as state
    from afterword.commands import team as team
    from afterword.commands import user as user
    from afterword.commands.activity import *
    from afterword.commands.archiving import *
    from afterword.commands.briefing import *
    from afterword.commands.comparing import *
    from afterword.commands.doctor import *
    from afterword.commands.evaluation import *
    from afterword.commands.findings import *
    from afterword.commands.grading import *
    from afterword.commands.health import *
    from afterword.commands.history import *
    from afterword.commands.installing import *
    from afterword.commands.opting import *
    from afterword.commands.reviewing import *
    from afterword.commands.saving import *
    from afterword.commands.searching import *
    from afterword.commands.sharing import *
    from afterword.commands.steering import *
    from afterword.commands.upkeep import *

__version__ = "0.1.0"

if not TYPE_CHECKING:  # A type checker would take any name for valid if it saw these.

    def __getattr__(name: str) -> object:
        # `from afterword import hook` asks here first, and a hook must not wait for the commands.
        if {name, f"{name}.py"} & set(os.listdir(os.path.dirname(__file__))):
            raise AttributeError(f"afterword.{name} has not been imported")
        from importlib import import_module

        declaring = import_module("afterword.declaring")
        if name in declaring.GROUPS:
            return import_module(f"afterword.commands.{name}")
        if name == "__all__":
            return sorted(
                [*declaring.GROUPS, *declaring.export(name), "AfterwordError", "InputError"]
            )
        return declaring.export(name)

    def __dir__() -> list[str]:
        return [*__getattr__("__all__"), "__version__"]
