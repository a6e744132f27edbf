"""Prompt files and their examples. Only graders read them."""

from importlib.resources import files


def read_prompt(name: str) -> str:
    return files(__name__).joinpath(name).read_text(encoding="utf-8").strip()
