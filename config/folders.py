"""Where afterword keeps things. Cheap to import."""

import os
from pathlib import Path


def home_folder() -> Path:
    return Path(os.environ.get("AFTERWORD_HOME") or "~/.afterword").expanduser().resolve()


def models_folder() -> Path:
    """Outside the home, so that a new home downloads nothing."""
    if chosen := os.environ.get("AFTERWORD_MODELS"):
        return Path(chosen).expanduser()
    from platformdirs import user_cache_path

    return user_cache_path("afterword") / "models"
