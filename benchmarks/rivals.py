"""Recall beside memsearch and basic-memory, each installed in an environment of its own.

python benchmarks/rivals.py WORK LOCOMO MEMSEARCH_BIN BASIC_MEMORY_BIN [prepare]
python benchmarks/rivals.py cold WORK MEMSEARCH_BIN [prepare]
python benchmarks/rivals.py download WORK

WORK keeps the stores, indexes and answers, so a stopped run goes on where it was. `prepare` stops
before the timings. The chart is written to docs/recall.svg. `cold` only times a search beside
memsearch through ONNX. After `download`, which fetches the embedder, nothing needs the network.
memsearch 0.4.23 needs `tokenizers<1` for ONNX, which its own requirements do not say.
"""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from chart import bars
from corpora import QUESTION, locomo, made_up, write_memory
from measuring import Command, report, side_by_side

from afterword.config.folders import models_folder
from afterword.config.settings import DEFAULT_EMBEDDER
from afterword.pipeline.search.embedder import DEFAULT_AS_ONNX

ANSWERING = Path(__file__).with_name("answering.py")
FILLING = Path(__file__).with_name("filling_memsearch.py")


@dataclass(frozen=True)
class Tool:
    """Each is given a folder for its own files, whose `notes` holds the memories."""

    name: str
    programs: Path
    options: tuple[str, ...] = ()

    @property
    def program(self) -> str:
        return self.name.split()[0]

    def variables(self, folder: Path) -> dict[str, object]:
        return {
            "HOME": folder,
            "HF_HOME": folder.parents[1] / "hub",
            "HF_HUB_OFFLINE": 1,
            "AFTERWORD_MODELS": models_folder(),
            "AFTERWORD_HOME": folder,
            "BASIC_MEMORY_HOME": folder / "notes",
            "BASIC_MEMORY_NO_PROMOS": 1,
            "BASIC_MEMORY_AUTO_UPDATE": "false",
            "BASIC_MEMORY_SEMANTIC_EMBEDDING_MODEL": DEFAULT_EMBEDDER,
            "BASIC_MEMORY_SEMANTIC_EMBEDDING_CACHE_DIR": folder.parents[1] / "hub" / "hub",
        }

    def commands(self, folder: Path) -> tuple[Command, Command]:
        """To index, and to search."""
        arguments = {
            "afterword": (["reindex"], ["recall", QUESTION]),
            "memsearch": (["index", folder / "notes"], ["search", QUESTION]),
            "basic-memory": (["reindex"], ["tool", "search-notes", "--hybrid", QUESTION]),
        }[self.program]
        index, search = (
            Command([self.programs / self.program, *each, *self.options], self.variables(folder))
            for each in arguments
        )
        return index, search

    def indexed(self, work: Path, store: str, texts: Iterable[str]) -> Path:
        folder = work / self.name.replace(" ", "-") / store
        if not (folder / "indexed").exists():
            shutil.rmtree(folder, ignore_errors=True)
            for number, text in enumerate(texts):
                write_memory(folder / "notes", number, text)
            (folder / "config.toml").write_text('global_store = "notes"\n')
            if self.program == "memsearch" and store == "large":
                filling = [self.programs / "python", FILLING, folder / "notes", *self.options]
                Command(filling, self.variables(folder)).run()
            else:
                self.commands(folder)[0].run()
            (folder / "indexed").touch()
        return folder

    def answers(self, folder: Path, questions: list[str]) -> list[list[str]]:
        if not (kept := folder / "answers.json").exists():
            subprocess.run(
                [self.programs / "python", ANSWERING, self.program, kept, *self.options],
                input=json.dumps(questions).encode(),
                env=os.environ | {k: str(v) for k, v in self.variables(folder).items()},
                check=True,
            )
        answers: list[list[str]] = json.loads(kept.read_text())
        return answers


def share_embedder(work: Path) -> None:
    """Put all-MiniLM-L6-v2 where each tool looks, so that none of them needs the network."""
    from huggingface_hub import snapshot_download

    hub = work / "hub" / "hub"
    if hub.exists():
        return
    patterns = ["*.json", "*.txt", "model.safetensors", "onnx/model.onnx"]
    snapshot_download(DEFAULT_EMBEDDER, cache_dir=hub, allow_patterns=patterns[:3])
    export = snapshot_download(DEFAULT_AS_ONNX.repository, cache_dir=hub, allow_patterns=patterns)
    os.link(Path(export, "onnx", "model.onnx").resolve(), Path(export, "model.onnx"))
    # fastembed knows this model under the name of another export.
    shutil.copytree(Path(export).parents[1], hub / "models--Qdrant--all-MiniLM-L6-v2-onnx")


def hit_at_five(tool: Tool, work: Path, data: Path) -> float:
    hits = []
    for number, talk in enumerate(locomo(data)):
        folder = tool.indexed(work, f"locomo-{number}", (text for text, _ in talk.observations))
        answers = tool.answers(folder, [question for question, _ in talk.questions])
        hits += [
            any(talk.cites(answer[:5], evidence))
            for answer, (_, evidence) in zip(answers, talk.questions, strict=True)
        ]
    print(f"  {tool.name}: hit@5 {sum(hits) / len(hits):.3f} of {len(hits)}", flush=True)
    return sum(hits) / len(hits)


def fastest_two(memsearch: Path) -> list[Tool]:
    return [
        Tool("afterword", Path(sys.executable).parent),
        Tool("memsearch (ONNX)", memsearch, ("-p", "onnx", "-m", DEFAULT_AS_ONNX.repository)),
    ]


def cold_seconds(tools: list[Tool], work: Path, prepare: bool) -> dict[str, float]:
    """Empty if it only prepares."""
    searches = {t.name: t.commands(t.indexed(work, "large", made_up(10_000)))[1] for t in tools}
    if prepare:
        return {}
    seconds = {name: median for name, (median, _) in side_by_side(searches).items()}
    fastest = min((tool.name for tool in tools[1:]), key=lambda name: seconds[name])
    report(f"Times faster than {fastest}", seconds[fastest] / seconds["afterword"], least=3)
    return seconds


def enter(work: Path) -> None:
    work.mkdir(exist_ok=True)
    os.chdir(work)
    share_embedder(work)


def cold(work: Path, memsearch: Path, prepare: bool) -> None:
    enter(work)
    cold_seconds(fastest_two(memsearch), work, prepare)


def main(work: Path, data: Path, memsearch: Path, basic_memory: Path, prepare: bool) -> None:
    enter(work)
    tools = [
        *fastest_two(memsearch),
        Tool("memsearch", memsearch, ("-p", "local", "-m", DEFAULT_EMBEDDER)),
        Tool("basic-memory", basic_memory),
    ]
    hits = {tool.name: hit_at_five(tool, work, data) for tool in tools}
    seconds = cold_seconds(tools, work, prepare)
    if prepare:
        return
    report("hit@5", hits["afterword"], least=round(max(hits[t.name] for t in tools[1:]), 3))
    panels = {"Seconds for a cold search of 10,000 memories": seconds, "LoCoMo hit@5": hits}
    (Path(__file__).parent.parent / "docs" / "recall.svg").write_text(bars(panels))


if __name__ == "__main__":
    prepare = sys.argv[-1] == "prepare"
    match sys.argv[1 : -1 if prepare else None]:
        case ["download", work]:
            enter(Path(work).absolute())
        case ["cold", *paths] if len(paths) == 2:
            cold(*(Path(each).absolute() for each in paths), prepare)
        case [first, *_] as paths if len(paths) == 4 and first not in ("cold", "download"):
            main(*(Path(each).absolute() for each in paths), prepare)
        case _:
            sys.exit(__doc__)
