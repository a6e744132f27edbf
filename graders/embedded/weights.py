"""Make the embedded model's file once, from a ready GGUF or else from the original weights."""

import logging
import shutil
from pathlib import Path

from afterword.config.errors import ConfigError, ModelUnavailableError
from afterword.config.folders import models_folder
from afterword.config.progress import Progress
from afterword.config.settings import Settings
from afterword.pipeline.storage.downloads import (
    InterruptedDownloadError,
    Published,
    fetch,
    is_at_hand,
)

log = logging.getLogger(__name__)

READY_FILE = "SmolLM3-Q8_0.gguf"
SMOLLM3 = Published(
    "ggml-org/SmolLM3-3B-GGUF",
    "4965cb60b150737b68a0408c36aeefb65078f894",
    {READY_FILE: "8aa8cc74656137174a1988d993b00828e65a86fd68773412b632a75aa1373248"},
    "3.3 GB",
)
UNCONVERTED = Published(
    "HuggingFaceTB/SmolLM3-3B",
    "a07cc9a04f16550a088caea529712d1d335b0ac1",
    {
        "config.json": "c72b1031274ff4626e434d0019e88e95a767460135db9ee492eb80652b786af1",
        "tokenizer.json": "7b6a500b662a34eb3f0374db856ba4ad7de4c81040571d78dc0d357238930005",
        "model-00001-of-00002.safetensors": (
            "e5eed4113a925264c33e3cdf76cd9f547c06a207ef2270914a7274a2bf685ffd"
        ),
        "model-00002-of-00002.safetensors": (
            "6c3ad90646457295723e4da5ee8afac47006e20407b122df5174693dd8d68a43"
        ),
    },
    "6.2 GB, reduced to 1.9 GB afterwards",
)
_CONVERTED_FILE = "SmolLM3-3B-fcdab600-q8_0.gguf"
"""Users have it under this name."""
SMALL_FILE = "SmolLM3-3B-q4_0.gguf"
_SMALL_BYTES = 1_900_000_000
_GGUF_BYTES = 3_300_000_000
_UNCONVERTED_BYTES = 6_200_000_000

# The published template inserts today's date, which would make replies differ from day to day,
# and reasons at length unless told not to. This one is its no-reasoning branch.
CHAT_TEMPLATE = (
    "{%- for message in messages -%}"
    "{%- if message.role == 'system' -%}"
    "{{- '<|im_start|>system\\n## Metadata\\n\\nReasoning Mode: /no_think\\n\\n"
    "## Custom Instructions\\n\\n' + message.content + '\\n\\n' -}}"
    "{%- elif message.role == 'assistant' -%}"
    "{{- '<|im_start|>assistant\\n<think>\\n\\n</think>\\n' + message.content + '<|im_end|>\\n' -}}"
    "{%- else -%}"
    "{{- '<|im_start|>user\\n' + message.content + '<|im_end|>\\n' -}}"
    "{%- endif -%}"
    "{%- endfor -%}"
    "{%- if add_generation_prompt -%}"
    "{{- '<|im_start|>assistant\\n<think>\\n\\n</think>\\n' -}}"
    "{%- endif -%}"
)


def weights_file(settings: Settings) -> Path:
    """The file that runs, or the one that it will be made from with no download."""
    return settings.model_file or next(filter(Path.is_file, _own_files()), _own_files()[0])


def _own_files() -> tuple[Path, Path, Path]:
    """The small one, and the two that it can be made from."""
    folder = models_folder()
    return folder / SMALL_FILE, folder / _CONVERTED_FILE, folder / "SmolLM3-3B-GGUF" / READY_FILE


def ensure_weights(settings: Settings, may_download: bool, progress: Progress) -> Path:
    small, converted, ready = _own_files()
    if (wanted := settings.model_file or small).is_file():
        return wanted
    if settings.model_file:
        raise ConfigError(f"{wanted}: no such file. Correct `model_file`, or remove it.")
    from filelock import FileLock

    source = models_folder() / "SmolLM3-3B"
    had_large = weights_file(settings).is_file()
    has_ready = had_large or is_at_hand(SMOLLM3, ready.parent)
    has_source = not has_ready and is_at_hand(UNCONVERTED, source)
    if not (may_download or has_ready or has_source):
        raise ModelUnavailableError(
            f"The embedded model is not downloaded yet ({SMOLLM3.size}), and an unattended run "
            "never fetches it. Run `afterword setup` once, or choose another `model`."
        )
    models_folder().mkdir(parents=True, exist_ok=True)
    with FileLock(models_folder() / "SmolLM3.lock"):
        if not weights_file(settings).is_file():
            if has_source or not _fetch_ready(ready.parent, progress):
                _convert(source, has_source, progress)
                shutil.rmtree(ready.parent, ignore_errors=True)
            shutil.rmtree(source, ignore_errors=True)
        if not small.is_file():
            _shrink(weights_file(settings), small, progress)
        if not had_large:  # One that was there before may be another home's `model_file`.
            converted.unlink(missing_ok=True)
            shutil.rmtree(ready.parent, ignore_errors=True)
    return small


def _shrink(large: Path, small: Path, progress: Progress) -> None:
    from afterword.graders.embedded.shrink import shrink

    _check_room(_SMALL_BYTES)
    log.warning("Preparing %s, which takes a minute. This happens once.", small)
    partial = small.with_suffix(".partial")
    try:
        shrink(large, partial, lambda done, total: progress("Shrinking the model", done, total))
    except (ValueError, IndexError) as error:
        raise ModelUnavailableError(
            f"{large}: could not be read ({error}). Delete it and run `afterword setup`."
        ) from error
    partial.replace(small)


def _fetch_ready(folder: Path, progress: Progress) -> bool:
    _check_room(_GGUF_BYTES - _bytes_in(folder))
    try:
        fetch(SMOLLM3, folder, progress)
    except InterruptedDownloadError:  # The rest of it is less than the weights would be.
        raise
    except ModelUnavailableError as error:
        log.warning("%s For now the original weights are tried instead.", error)
        return False
    return True


def _convert(source: Path, has_source: bool, progress: Progress) -> None:
    from afterword.graders.embedded.convert import convert

    _check_room(_GGUF_BYTES + (0 if has_source else _UNCONVERTED_BYTES - _bytes_in(source)))
    fetch(UNCONVERTED, source, progress)
    target = models_folder() / _CONVERTED_FILE
    log.warning("Converting the weights, which takes a minute or two. This happens once.")
    partial = target.with_suffix(".partial")
    convert(source, partial, lambda done, total: progress("Quantising the model", done, total))
    partial.replace(target)


def _bytes_in(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.glob("*"))


def _check_room(needed: int) -> None:
    if shutil.disk_usage(models_folder()).free < needed:
        raise ModelUnavailableError(
            f"{models_folder()}: the embedded model needs {needed / 1e9:.1f} GB free while it is "
            "set up. Make room, or set AFTERWORD_MODELS to a folder on another disk."
        )
