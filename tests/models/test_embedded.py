"""Setting the embedded model up and running it, with a tiny model of the same architecture."""

import hashlib
import json
import os
import struct
from dataclasses import replace

import numpy as np
import pytest
from tokenizers.pre_tokenizers import ByteLevel

import afterword
from afterword.config.errors import ModelUnavailableError
from afterword.config.progress import silent
from afterword.config.settings import Settings
from afterword.graders.embedded import convert, provider, weights

WIDTH = 32
THINKS = (
    "{%- for message in messages -%}{{ message.content }}{%- endfor -%}"
    "{%- if enable_thinking is not defined or enable_thinking -%}Think at length.{%- endif -%}"
)


def tiny_model():
    tokens = [*sorted(ByteLevel.alphabet()), "ab"]
    tokenizer = {
        "model": {"vocab": {text: n for n, text in enumerate(tokens)}, "merges": [["a", "b"]]},
        "added_tokens": [{"id": len(tokens), "content": "<|im_end|>", "special": True}],
    }
    config = {
        **dict.fromkeys(["num_hidden_layers", "num_attention_heads", "num_key_value_heads"], 1),
        **dict.fromkeys(["hidden_size", "intermediate_size"], WIDTH),
        **dict.fromkeys(["bos_token_id", "eos_token_id"], len(tokens)),
        "max_position_embeddings": 512,
        "rope_theta": 1e4,
        "rms_norm_eps": 1e-6,
        "vocab_size": len(tokens) + 1,
    }
    shapes = {"embed_tokens": [len(tokens) + 1, WIDTH], "norm": [WIDTH]}
    shapes |= {f"layers.0.{n}_layernorm": [WIDTH] for n in ("input", "post_attention")}
    shapes |= {f"layers.0.self_attn.{n}_proj": [WIDTH, WIDTH] for n in "qkvo"}
    shapes |= {f"layers.0.mlp.{n}_proj": [WIDTH, WIDTH] for n in ("gate", "up", "down")}
    header, data = {}, b""
    for name, shape in shapes.items():
        header[f"model.{name}.weight"] = {"shape": shape, "data_offsets": [len(data)]}
        data += np.full(shape, 0x3C00, np.uint16).tobytes()
    index = json.dumps(header).encode()
    return {
        "config.json": json.dumps(config).encode(),
        "tokenizer.json": json.dumps(tokenizer).encode(),
        "model.safetensors": struct.pack("<Q", len(index)) + index + data,
    }


@pytest.fixture
def publish(hub, monkeypatch, tmp_path):
    """Pins these files in place of the real ones, and puts them on the hub's main branch."""
    (models := tmp_path / "models").mkdir()
    embedder = "all-MiniLM-L6-v2"
    (models / embedder).symlink_to(os.path.join(os.environ["AFTERWORD_MODELS"], embedder))
    monkeypatch.setenv("AFTERWORD_MODELS", str(models))
    monkeypatch.setenv("AFTERWORD_MODEL", "local")
    for size in ("_GGUF_BYTES", "_UNCONVERTED_BYTES", "_SMALL_BYTES"):
        monkeypatch.setattr(weights, size, 0)

    def pin(constant, files):
        digests = {name: hashlib.sha256(data).hexdigest() for name, data in files.items()}
        monkeypatch.setattr(
            weights, constant, model := replace(getattr(weights, constant), files=digests)
        )
        hub.files |= {f"{model.repository}/main/{name}": data for name, data in files.items()}

    pin("UNCONVERTED", tiny_model())
    return lambda content: pin("SMOLLM3", {weights.READY_FILE: content})


def set_up():
    afterword.setup()
    return weights.ensure_weights(Settings(), False, silent)


def prompt_tokens(path):
    asked = {"messages": [{"role": "user", "content": "Hi"}], "max_tokens": 1}
    return provider.Model(path, 256).answer(asked, [])["usage"]["prompt_tokens"]


@pytest.fixture
def large(tmp_path):
    """Makes the tiny model's file of 8 bits."""
    (source := tmp_path / "source").mkdir()
    for name, data in tiny_model().items():
        (source / name).write_bytes(data)

    def converted(name="large.gguf"):
        convert.convert(source, path := tmp_path / name, lambda *_: None)
        return path

    return converted


def test_the_ready_file_is_all_that_is_fetched(hub, publish, large):
    publish(ready := large().read_bytes())
    assert (small := set_up()).stat().st_size < len(ready) and prompt_tokens(small) > 0
    assert [*small.parent.rglob("*.gguf")] == [small]
    assert all(name.endswith(".gguf") for name, _ in hub.asked)


def test_a_file_from_before_is_shrunk_unattended_and_nothing_is_fetched(hub, publish, large):
    old = large("models/SmolLM3-3B-fcdab600-q8_0.gguf")
    assert prompt_tokens(weights.ensure_weights(Settings(), False, silent)) > 0
    assert old.exists() and not hub.asked


def test_a_damaged_file_from_before_is_named(publish, tmp_path):
    (tmp_path / "models/SmolLM3-3B-fcdab600-q8_0.gguf").write_bytes(b"GGUF")
    with pytest.raises(ModelUnavailableError, match="q8_0.gguf: could not be read"):
        set_up()


def test_a_later_process_does_not_read_the_prompts_opening_again(publish, large, tmp_path):
    opening = [{"role": "system", "content": "Be brief. " * 8}, {"role": "user", "content": "One"}]
    asked = {"messages": [*opening, {"role": "user", "content": "Two"}], "max_tokens": 1}
    provider.Model(path := large(), 512).answer(asked, opening)
    (saved,) = (tmp_path / "models/openings").iterdir()
    written = saved.stat().st_mtime_ns
    timings = provider.Model(path, 512).answer(asked, opening)["timings"]
    assert timings["cache_n"] > timings["prompt_n"] and saved.stat().st_mtime_ns == written
    saved.write_bytes(b"damaged")
    assert provider.Model(path, 512).answer(asked, opening)["choices"]
    assert saved.read_bytes() != b"damaged"


@pytest.mark.parametrize("offered", [{}, {"ggml-org/SmolLM3-3B-GGUF/main/SmolLM3-Q8_0.gguf": b"?"}])
def test_without_the_pinned_ready_file_the_weights_are_converted(hub, publish, tmp_path, offered):
    hub.files |= offered
    converted = set_up()
    assert prompt_tokens(converted) > 0
    assert [f for f in (tmp_path / "models").glob("Smol*") if f.suffix != ".lock"] == [converted]


def test_an_interrupted_download_is_resumed_and_not_replaced_by_the_larger(
    hub, publish, large, tmp_path
):
    publish(large().read_bytes())
    (folder := tmp_path / "models" / "SmolLM3-3B-GGUF").mkdir()
    (folder / "SmolLM3-Q8_0.gguf.partial").write_bytes(b"GGUF")
    hub.faults = [503] * 5
    with pytest.raises(ModelUnavailableError, match="resumes"):
        set_up()
    assert set_up().is_file() and {start for _, start in hub.asked} == {4}


def test_no_files_own_template_makes_the_model_think(publish, large, monkeypatch):
    ours = large("ours.gguf")
    monkeypatch.setattr(convert, "CHAT_TEMPLATE", THINKS)
    theirs = large("theirs.gguf")
    publish(theirs.read_bytes())
    assert prompt_tokens(set_up()) == prompt_tokens(ours)
    assert prompt_tokens(theirs) == len("Hi")
