"""Turn texts into unit vectors: the default model through ONNX, any other through its library."""

import os
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from afterword.config.errors import ModelUnavailableError
from afterword.config.folders import models_folder
from afterword.config.progress import Progress, silent
from afterword.config.settings import DEFAULT_EMBEDDER
from afterword.pipeline.storage.downloads import Published, fetch
from afterword.pipeline.text import words

Vectors = NDArray[np.float32]

MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
DEFAULT_AS_ONNX = Published(
    "Xenova/all-MiniLM-L6-v2",
    "751bff37182d3f1213fa05d7196b954e230abad9",
    {
        "tokenizer.json": "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
        "onnx/model.onnx": "759c3cd2b7fe7e93933ad23c4c9181b7396442a2ed746ec7c1d46192c469c46e",
    },
    "91 MB",
)
_WORD_PIECES = 256
_BATCH = 16
_ON_CPU = ["CPUExecutionProvider"]
_WEIGHTS_APART = "session.optimized_model_external_initializers_file_name"


class Embedder(Protocol):
    def embed(self, texts: Sequence[str], as_query: bool = False) -> Vectors: ...

    def can_read(self, text: str) -> bool:
        """False where the model does not know the text's script, so its vector means nothing."""

    def knows_word(self, word: str) -> bool:
        """Whether it is in the model's vocabulary, as everyday words are and most tools are not."""


def full_name(setting: str) -> str:
    aliases = {"multilingual": MULTILINGUAL, "all-minilm-l6-v2": DEFAULT_EMBEDDER}
    return aliases.get(setting.lower(), setting)


def load_embedder(name: str, progress: Progress = silent) -> Embedder:
    """Raises `ModelUnavailableError`."""
    if name != DEFAULT_EMBEDDER:
        return _loaded(LibraryEmbedder, name)
    fetch(DEFAULT_AS_ONNX, _default_folder(), progress)
    return _loaded(OnnxEmbedder, str(_default_folder()))


def _default_folder() -> Path:
    return models_folder() / "all-MiniLM-L6-v2"


@cache
def _loaded(kind: "type[OnnxEmbedder | LibraryEmbedder]", source: str) -> Embedder:
    try:
        return kind(source)
    except Exception as error:  # Each library raises its own types, some of them plain Exception.
        cause = str(error).strip().split("\n")[0][:160]
        raise ModelUnavailableError(
            f"{source}: the embedder could not be loaded ({cause}). "
            "Check the `embedder` setting, or delete a damaged copy and run `afterword setup`."
        ) from error


class OnnxEmbedder:
    """The same vectors as sentence-transformers gives, without its ten-second import."""

    def __init__(self, folder: str) -> None:
        import onnxruntime
        from tokenizers import Tokenizer

        self._tokenizer = Tokenizer.from_file(str(Path(folder, "tokenizer.json")))
        self._tokenizer.enable_truncation(_WORD_PIECES)  # The file alone would cut at 128.
        self._tokenizer.no_padding()
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 3
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        model = Path(folder, "onnx", "model.onnx")
        if (prepared := _prepared(model)).is_file():
            model = prepared
            options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        self._session = onnxruntime.InferenceSession(str(model), options, providers=_ON_CPU)

    def embed(self, texts: Sequence[str], as_query: bool = False) -> Vectors:
        pieces = [self._tokenizer.encode(text).ids for text in texts]
        order = sorted(range(len(texts)), key=lambda at: len(pieces[at]))  # Less padding.
        vectors = np.zeros((len(texts), 384), np.float32)
        for start in range(0, len(order), _BATCH):
            batch = order[start : start + _BATCH]
            ids = np.zeros((len(batch), len(pieces[batch[-1]])), np.int64)
            mask = np.zeros_like(ids)
            for row, at in enumerate(batch):
                ids[row, : len(pieces[at])] = pieces[at]
                mask[row, : len(pieces[at])] = 1
            inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids}
            states = self._session.run(None, inputs)[0]
            vectors[batch] = np.einsum("btd,bt->bd", states, mask.astype(np.float32))
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        return vectors

    def can_read(self, text: str) -> bool:
        return words.is_latin(text)

    def knows_word(self, word: str) -> bool:
        return self._tokenizer.token_to_id(word) is not None


def _prepared(model: Path) -> Path:
    """A copy that loads in a tenth of the time: optimised, with weights that are only mapped.

    It is made once for each version of the runtime, where the folder can be written.
    """
    import onnxruntime

    folder = model.with_name(f"prepared-{onnxruntime.__version__}")
    if not folder.is_dir():
        import shutil
        from tempfile import TemporaryDirectory

        for older in set(model.parent.glob("prepared-*")) - {folder}:
            shutil.rmtree(older, ignore_errors=True)
        # It may fail for want of room, or because another process was first.
        with suppress(Exception), TemporaryDirectory(dir=model.parent) as scratch:
            (draft := Path(scratch, "draft")).mkdir()
            options = onnxruntime.SessionOptions()
            options.log_severity_level = 4
            # The next level would tie the copy to this processor.
            options.graph_optimization_level = (
                onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
            )
            options.optimized_model_filepath = str(draft / model.name)
            options.add_session_config_entry(_WEIGHTS_APART, "weights")
            onnxruntime.InferenceSession(str(model), options, providers=_ON_CPU)
            draft.rename(folder)
    return folder / model.name


class LibraryEmbedder:
    def __init__(self, name: str) -> None:
        quiet_libraries()
        from sentence_transformers import SentenceTransformer

        try:
            self._model = SentenceTransformer(name, local_files_only=True)
        except OSError:
            self._model = SentenceTransformer(name)
        self._needs_prefix = "e5-" in name.lower()

    def embed(self, texts: Sequence[str], as_query: bool = False) -> Vectors:
        encode = self._model.encode_query if as_query else self._model.encode_document
        prefix = ("query: " if as_query else "passage: ") if self._needs_prefix else None
        vectors = encode(
            list(texts), prompt=prefix, normalize_embeddings=True, show_progress_bar=False
        )
        return np.asarray(vectors, np.float32)

    def can_read(self, text: str) -> bool:
        pieces = self._model.tokenizer.tokenize(text)
        return bool(pieces.count(self._model.tokenizer.unk_token) <= len(pieces) / 4)

    def knows_word(self, word: str) -> bool:
        return len(self._model.tokenizer.tokenize(word)) == 1


def quiet_libraries() -> None:
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    from transformers.utils.logging import disable_progress_bar

    disable_progress_bar()
