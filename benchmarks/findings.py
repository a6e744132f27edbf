"""How comparing two runs grows with their size: python benchmarks/findings.py"""

import json
import tempfile
from pathlib import Path

from corpora import made_up
from measuring import AFTERWORD, Command, report, side_by_side


def two_runs(folder: Path, count: int) -> Command:
    """In the second run a tenth are gone, a tenth are new and a third are reworded."""
    folder.mkdir()
    variables = {"AFTERWORD_HOME": folder / "home", "AFTERWORD_MODEL": "none"}
    findings = [AFTERWORD, "--project", folder, "findings"]
    texts = list(made_up(count + count // 10))
    later = [f"Still open: {text}" if n % 3 == 0 else text for n, text in enumerate(texts)]
    for name, titles in (("old", texts[:count]), ("new", later[count // 10 :])):
        given = [{"title": title, "severity": "High"} for title in titles]
        (folder / f"{name}.json").write_text(json.dumps(given))
    # Saved runs are paired already, so reports are compared: that reads and pairs them too.
    arguments = ["compare", folder / "new.json", "--baseline", folder / "old.json"]
    return Command([*findings, *arguments], variables)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        commands = {f"{n} findings": two_runs(Path(name, str(n)), n) for n in (500, 5000)}
        small, large = side_by_side(commands, runs=1).values()
    report("Time for 5,000 against 500", large[0] / small[0], most=15)
    report("Memory for 5,000 in MB", large[1], most=1000)
