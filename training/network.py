"""The encoder: cut down from a published model, fine-tuned, and packed as ONNX."""

import gzip
import json
import random
import warnings
from collections.abc import Iterator, Sequence
from copy import deepcopy
from pathlib import Path

import torch
from sentence_transformers import SentenceTransformer
from tokenizers import Tokenizer
from torch import Tensor, nn
from torch.nn import functional

from afterword.pipeline.extraction.encoder import KINDS, QUALITIES, shown
from afterword.pipeline.fitted.models import WORD_PIECES
from afterword.pipeline.search.embedder import MULTILINGUAL
from training.examples import Example

_LAYERS, _FROZEN_LAYERS = 10, 2
_VOCABULARY = 52_000
_RAREST_CHARACTER = -16.5
"""As a log-probability. Single characters keep any script readable, if slowly."""
_BATCH = 32
_PADDING = 1


class Table(nn.Module):
    """Word vectors in four bits a number. They are never trained, so the rest adapts to them."""

    def __init__(self, vectors: Tensor) -> None:
        super().__init__()
        step = vectors.std(1, keepdim=True) * 0.335  # The least error for a normal distribution.
        low, high = (vectors / step + 7.5).round().clamp(0, 15).byte().chunk(2, 1)
        self.register_buffer("pairs", low + 16 * high)
        self.register_buffer("step", step)

    def forward(self, pieces: Tensor) -> Tensor:
        pairs = functional.embedding(pieces, self.pairs).float()
        high = (pairs / 16).floor()
        levels = torch.cat([pairs - 16 * high, high], -1)
        return (levels - 7.5) * functional.embedding(pieces, self.step)


class Packed(nn.Module):
    """Stored in bytes and computed in floats, which gives the same result on every processor."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        weight = linear.weight.detach().T.contiguous()
        self.register_buffer("step", weight.abs().amax(0) / 127)
        self.register_buffer("levels", (weight / self.step).round().char())
        self.bias = linear.bias

    def forward(self, states: Tensor) -> Tensor:
        return states @ (self.levels.float() * self.step) + self.bias


class Network(nn.Module):
    def __init__(self, texts: Sequence[str]) -> None:
        """`texts` decide which word pieces are kept, beside the commonest of all languages."""
        super().__init__()
        published = SentenceTransformer(MULTILINGUAL, device="cpu")
        bert = published[0].auto_model
        self.tokenizer, kept = _pruned(published.tokenizer.backend_tokenizer, texts)
        parts = bert.embeddings
        self.table = Table(parts.word_embeddings.weight.detach()[kept])
        places = parts.position_embeddings.weight + parts.token_type_embeddings.weight[0]
        self.register_buffer("places", places.detach()[:WORD_PIECES].clone())
        self.norm, self.layers = parts.LayerNorm, bert.encoder.layer[:_LAYERS]
        self.head = nn.Linear(bert.config.hidden_size, len(QUALITIES) + len(KINDS))
        for frozen in (self.norm, self.layers[:_FROZEN_LAYERS]):
            frozen.requires_grad_(False)
        for module in self.modules():  # Dropout is slow on a processor.
            if isinstance(module, nn.Dropout):
                module.p = 0.0

    def vectors(self, pieces: Tensor) -> Tensor:
        states = self.norm(self.table(pieces) + self.places[: pieces.shape[1]])
        present = (pieces != _PADDING).float()
        for layer in self.layers:
            states = layer(states, attention_mask=(present[:, None, None] - 1) * 1e4)
        return (states * present[..., None]).sum(1) / present.sum(1, keepdim=True)

    def forward(self, pieces: Tensor) -> tuple[Tensor, Tensor]:
        return self.head(vectors := self.vectors(pieces)), vectors

    def batches(self, examples: Sequence[Example]) -> Iterator[tuple[list[int], Tensor]]:
        """Of like lengths, so that little is padding."""
        texts = [shown(each.voice, each.text) for each in examples]
        pieces = [torch.tensor(each.ids) for each in self.tokenizer.encode_batch(texts)]
        order = sorted(range(len(pieces)), key=lambda at: len(pieces[at]) + 6 * random.random())
        groups = [order[at : at + _BATCH] for at in range(0, len(order), _BATCH)]
        for group in random.sample(groups, len(groups)):
            yield group, nn.utils.rnn.pad_sequence([pieces[at] for at in group], True, _PADDING)

    @torch.no_grad()
    def outputs(self, examples: Sequence[Example], as_vectors: bool = False) -> Tensor:
        found = torch.zeros(len(examples), self.head.weight.shape[as_vectors])
        for group, pieces in self.eval().batches(examples):
            with torch.autocast("cpu", torch.bfloat16):
                found[group] = self(pieces)[as_vectors].float()
        return found


def _pruned(tokenizer: Tokenizer, texts: Sequence[str]) -> tuple[Tokenizer, list[int]]:
    layout = json.loads(tokenizer.to_str())
    vocabulary = layout["model"]["vocab"][:-1]  # The last is the mask.
    met = {piece for each in tokenizer.encode_batch(list(texts)) for piece in each.ids}

    def priority(at: int) -> tuple[bool, float]:
        piece, odds = vocabulary[at]
        return at in met or (len(piece) == 1 and odds > _RAREST_CHARACTER), odds

    special = range(4)
    ranked = sorted(range(len(special), len(vocabulary)), key=priority, reverse=True)
    kept = [*special, *sorted(ranked[:_VOCABULARY])]
    layout["model"]["vocab"] = [vocabulary[at] for at in kept]
    layout["added_tokens"] = []  # Or "<pad>" in someone's text would be taken for padding.
    pruned = Tokenizer.from_str(json.dumps(layout))
    pruned.no_padding()
    pruned.enable_truncation(WORD_PIECES)
    return pruned, kept


def tuned(start: Network, epochs: Sequence[Sequence[Example]], rate: float) -> Network:
    network = deepcopy(start).train()
    body = [each for each in network.layers.parameters() if each.requires_grad]
    groups = [{"params": body}, {"params": network.head.parameters()}]
    optimiser = torch.optim.AdamW(groups, fused=True)
    steps = sum(-(-len(examples) // _BATCH) for examples in epochs)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, [rate, 20 * rate], steps, pct_start=0.1, anneal_strategy="linear"
    )
    for examples in epochs:
        for group, pieces in network.batches(examples):
            with torch.autocast("cpu", torch.bfloat16):
                outputs = network(pieces)[0].float()
            _loss(outputs, [examples[at] for at in group]).backward()
            nn.utils.clip_grad_norm_(body, 1.0)
            optimiser.step()
            optimiser.zero_grad()
            schedule.step()
    return network


def _loss(outputs: Tensor, examples: Sequence[Example]) -> Tensor:
    known = [[getattr(each, quality) for quality in QUALITIES] for each in examples]
    wanted = torch.tensor([[-1.0 if value is None else value for value in row] for row in known])
    kinds = torch.tensor([KINDS.index(each.kind) if each.kind else -100 for each in examples])
    qualities, odds = outputs.split([len(QUALITIES), len(KINDS)], 1)
    weight = (wanted >= 0) * torch.tensor([2.0, 1.0, 1.0, 1.0])
    loss = functional.binary_cross_entropy_with_logits(qualities, wanted, weight, reduction="sum")
    return (loss + 0.5 * functional.cross_entropy(odds, kinds, reduction="sum")) / len(examples)


def averaged(networks: Sequence[Network]) -> Network:
    """Networks tuned from one start can be averaged, and the mean has seen all of their data."""
    mean = deepcopy(networks[0])
    for own, *others in zip(*(each.parameters() for each in (mean, *networks)), strict=True):
        own.data = torch.stack(others).mean(0).detach()
    return mean


def export(network: Network, folder: Path) -> None:
    packed = deepcopy(network).eval()
    for module in list(packed.layers.modules()):
        for name, child in module.named_children():
            if isinstance(child, nn.Linear):
                setattr(module, name, Packed(child))
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            packed,
            (torch.tensor([[0, 5, 6, 7, 2]]),),
            folder / "encoder.onnx",
            input_names=["pieces"],
            dynamic_axes={"pieces": {1: "length"}},
            do_constant_folding=False,  # It would store the floats.
            dynamo=False,
        )
    pieces = gzip.compress(network.tokenizer.to_str().encode(), mtime=0)
    (folder / "tokenizer.json.gz").write_bytes(pieces)
