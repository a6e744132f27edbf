"""Failing a build on what is new."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

import afterword
from tests.findings.saving import BANNER, FOCUS, LOGIN, SPACING, finding, save
from tests.support import commit_all, git, repository

WORKFLOW = Path(__file__).parents[2] / "examples/findings-gate.yml"
GATE = "findings", "compare", "--fail-on", "high"


@pytest.fixture(autouse=True)
def outside_ci(monkeypatch):
    monkeypatch.delenv("GITHUB_BASE_REF", raising=False)
    monkeypatch.delenv("CI_MERGE_REQUEST_TARGET_BRANCH_NAME", raising=False)


@pytest.fixture
def branch(project):
    """It has committed a run with a new finding, and CI has then saved the same again."""
    repository(project)
    save("2026-01-01", LOGIN)
    commit_all(project)
    git(project, "switch", "-qc", "work")
    save("2026-02-01", LOGIN, FOCUS)
    commit_all(project)
    save("2026-02-02", LOGIN, FOCUS)


def failing(cli, *more):
    ran = cli(*GATE, *more, "--json")
    assert ran.code == bool(ran.json["failing"])
    return [each["title"] for each in ran.json["failing"]]


def test_new_and_worsened_findings_fail_from_an_empty_home(cli, home):
    def build(report):
        shutil.rmtree(home, ignore_errors=True)
        assert cli("findings", "save", "-", "--skill", "lint", stdin=report).code == 0
        return failing(cli)

    assert build(f"- [High] {LOGIN}\n- [Low] {BANNER}") == [LOGIN]
    assert build(f"- [High] {LOGIN}\n- [Low] {FOCUS}") == []
    assert build(f"- [High] {LOGIN}\n- [Critical] {FOCUS}") == [FOCUS]
    assert build(f"- [High] {SPACING}") == [SPACING]


@pytest.mark.parametrize("flags", [None, ["--json"], []])
def test_a_new_unrated_finding_fails_however_it_was_piped(cli, flags):
    save("2026-01-01", LOGIN)
    report = json.dumps([finding(LOGIN), {"title": FOCUS}])
    if flags is not None:
        report = cli("findings", "parse", "-", *flags, stdin=report).out
    cli("findings", "save", "-", "--skill", "token-audit", "--scope", "web", stdin=report)
    assert failing(cli) == [FOCUS]


def test_another_scope_is_no_way_round(cli):
    save("2026-01-01", LOGIN)
    save("2026-02-01", FOCUS, scope="other")
    assert failing(cli) == [FOCUS] and "outside the baseline's scope" in cli(*GATE).err


def test_a_report_with_an_old_date_is_still_the_one_that_is_checked(cli):
    save("2026-05-01", LOGIN)
    save("2026-01-01", LOGIN, FOCUS)
    assert failing(cli) == [FOCUS]


@pytest.mark.parametrize(
    ("pattern", "changed"), [("skill: .*", ""), (r"saved_at: \d{4}", "saved_at: 2999")]
)
def test_a_newest_run_that_is_damaged_or_from_the_future_stops_the_gate(cli, pattern, changed):
    save("2026-01-01", finding(LOGIN, "Low"))
    path = save("2026-02-01", finding(FOCUS, "Low")).path
    path.write_text(re.sub(pattern, changed, path.read_text()))
    ran = cli(*GATE)
    assert ran.code == 2 and path.name in ran.err.splitlines()[-1]


@pytest.mark.parametrize("flags", [[], ["--baseline", "main"], ["--baseline", "HEAD~1"]])
def test_a_branchs_own_run_is_no_baseline(cli, branch, flags):
    assert failing(cli, *flags) == [FOCUS]


def test_a_ref_without_runs_makes_all_new_and_a_dismissal_still_counts(cli, branch):
    assert failing(cli, "--baseline", "main~1") == [LOGIN, FOCUS]
    afterword.dismiss_finding("TA-02", reason="It has its own ring")
    assert failing(cli) == []
    assert "1 of the new or worse are dismissed" in cli(*GATE, "--format", "markdown").out


@pytest.mark.parametrize("ref", ["origin/main", "--output=x", ""])
def test_a_baseline_that_is_not_there_is_an_error(cli, branch, ref):
    ran = cli(*GATE, f"--baseline={ref}")
    assert ran.code == 2 and "neither a file nor a git ref" in ran.err


def test_a_shallow_clone_of_a_pull_request_is_told_what_to_fetch(cli, branch, monkeypatch):
    monkeypatch.setenv("GITHUB_BASE_REF", "release")
    ran = cli(*GATE)
    assert ran.code == 2 and "fetch-depth" in ran.err


def test_two_reports_are_compared_without_saving(cli, project):
    (project / "old.md").write_text(f"- [High] {LOGIN}\n")
    (project / "new.md").write_text(f"- [High] {LOGIN}\n- [High] {FOCUS}\n")
    assert failing(cli, "new.md", "--baseline", "old.md") == [FOCUS]
    assert failing(cli, "old.md", "--baseline", "new.md") == []
    assert (
        f"new.md:2: N-02 [High] is new: {FOCUS}" in cli(*GATE, "new.md", "--baseline", "old.md").err
    )
    assert len(list(project.iterdir())) == 2


def test_a_failure_names_its_place_and_its_text_stays_text(cli):
    title = "100% of @team see ![x](https://example.com/x) | `a_b` <b>"
    path = save(
        "2026-01-01",
        finding(title, rule="S1", subject="src/a,b.py:12", line=340, description="x\n::stop::y"),
    ).path
    assert "- Subject: src/a,b.py:12\n" in path.read_text()
    assert "- Line: 340 of the report\n" in path.read_text()
    assert f"src/a,b.py:12: TA-01 [High] is new: {title}" in cli(*GATE).err
    annotation, outcome = cli(*GATE, "--format", "github").out.splitlines()
    assert annotation.startswith(
        "::error file=src/a%2Cb.py,line=12,title=token-audit S1 (High) is new::100%25 of"
    )
    assert outcome == "token-audit: 1 finding fails the gate"
    comment = cli(*GATE, "--format", "markdown").out
    assert r"@&#8288;team see \!\[x\](https:&#8288;//example.com/x) \| `a_b` \<b> |" in comment


def test_an_unknown_format_is_refused(cli, branch):
    ran = cli(*GATE, "--format", "json")
    assert ran.code == 2 and "github" in ran.err


def test_the_example_workflows_command_works(cli, branch, project):
    steps = yaml.safe_load(WORKFLOW.read_text())["jobs"]["findings"]["steps"]
    command = next(step["run"] for step in steps if "compare" in step.get("run", ""))
    (project / "ruff.sarif").write_text(json.dumps([finding(FOCUS)]))
    ran = cli(*command.replace('"origin/$GITHUB_BASE_REF"', "main").split()[1:])
    assert ran.code == 1 and ran.out.startswith("::error ")


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not installed")
def test_the_example_workflow_passes_actionlint():
    assert subprocess.run(["actionlint", WORKFLOW], capture_output=True).stdout == b""
