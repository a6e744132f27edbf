"""Fit the weights for audit reports: python -m training.reports [FOLDER_OF_LABELLED_REPORTS]"""

import sys
from pathlib import Path

import numpy as np
import torch

from afterword.config.settings import Settings
from afterword.pipeline.reports import prose, weighing
from afterword.pipeline.search.embedder import load_embedder
from training import labelled_reports, linear, report_network, report_pairs


def main(folders: list[Path]) -> None:
    torch.set_num_threads(1)  # A report is too little to share out.
    real = [report for folder in folders for report in labelled_reports.real(folder)]
    reports = [*real, *labelled_reports.written()]
    cases = [*map(report_network.case, reports)]
    weights = {name: each.astype(np.float16) for name, each in report_network.fitted(cases).items()}
    np.savez_compressed(weighing.FILE, **weights)
    read = {}
    for each in cases:
        for found, label in each.found.items():
            found.status = "fixed" if label.status == "fixed" else "open"
        read[each.report.name] = prose.findings_of(each.sheet, [*each.found])
    linear.save(report_pairs.fitted(reports, read, load_embedder(Settings().embedder)))


if __name__ == "__main__":
    main([*map(Path, sys.argv[1:])])
