"""Keeping runs, and comparing and correlating them."""

import pytest
from filelock import FileLock

import afterword
from afterword.pipeline.search import index
from tests.findings.saving import BANNER, FOCUS, LOGIN, SPACING, classes, finding, save
from tests.support import make_idle, snapshot
from tests.support.zones import today


@pytest.fixture
def two_runs():
    save(
        "2026-02-02",
        finding(BANNER, "Critical"),
        finding(LOGIN, category="Auth"),
        FOCUS,
        metrics={"Violations": 3, "Share": "9%", "Grade": "B", "Unused": 0},
    )
    return save(
        "2026-05-04",
        finding(SPACING, "Low", category="Naming"),
        finding(BANNER, "High"),
        finding(FOCUS, status="fixed"),
        metrics={"Violations": 2, "Share": "6%", "Grade": "A", "Unused": "4 (2%)"},
    )


def test_given_values_outrank_the_header_and_then_the_config(project, cli):
    (project / ".ds-ops-config.yml").write_text(
        "system:\n  name: Harbour\n  component_count: 31\nother: {x: 1}\n"
    )
    report = f"**Skill:** skills/token-audit\n**Scope:** web\n\n- [High] {LOGIN}\n"
    text = afterword.save_findings(report, scope='ap"i').path.read_text()
    assert text.startswith(
        f"---\nskill: token-audit\ndate: {today()}\nscope: "
        '"ap\\"i"\nsystem: "Harbour"\ncomponent_count: 31\n'
    )
    assert cli("findings", "save", "-", stdin=f"- [High] {LOGIN}").code == 2


def test_the_same_report_changes_nothing_and_another_overwrites_nothing(project):
    first = save("2026-05-04", LOGIN)
    before = snapshot(project)
    again = save("2026-05-04", LOGIN)
    assert (again.path, again.created, snapshot(project)) == (first.path, False, before)
    other = save("2026-05-04", FOCUS)
    assert other.path != first.path and other.path.match("2026-05-04-token-audit-????.md")
    assert snapshot(project).items() > before.items() and classes() == {
        "resolved": [LOGIN],
        "new": [FOCUS],
    }


def test_the_trend_and_the_confirmation(two_runs):
    text = two_runs.path.read_text()
    assert (
        "## Trend\n- Violations: 3 → 2 (↓ 33%)\n- Share: 9% → 6% (↓ −3pp)\n- Grade: B → A\n" in text
    )
    assert (
        "- New: TA-01\n- Resolved: TA-02 of 2026-02-02, TA-03 (fixed)\n- Earlier runs: 3 "
        "on 2026-02-02\n" in text
    )
    assert text.endswith("## Cross-references\n- Correlates with: None\n- Trend: Improving\n")
    assert two_runs.confirmation == [
        f"Session saved: {two_runs.path.name}",
        "Location: .ds-ops/sessions/",
        "Findings: 2 (1 High, 1 Low)",
        "Trend: Improving — violations down from 3 to 2 since 2026-02-02",
        "Cross-references: none",
    ]


def test_a_cross_reference_names_both_findings():
    assert (
        "None — first run"
        in save("2026-04-20", "Two banner variants exist", skill="component-audit").path.read_text()
    )
    saved = save("2026-05-04", BANNER, LOGIN)
    assert (
        f"TA-01 ({BANNER}) correlates with CA-01 (Two banner variants exist) from "
        "component-audit run on 2026-04-20" in saved.path.read_text()
    )
    assert (
        saved.confirmation[4]
        == "Cross-references: 1 correlation found with previous component-audit run"
    )


def test_pruning_asks_spares_this_quarter_and_can_be_undone(project, cli):
    (project / ".ds-ops-config.yml").write_text("memory:\n  retain_count: 1\n  directory: audits\n")
    old = save("2020-01-01", LOGIN).path
    (project / "audits/2019-01-01-notes.md").write_text("Mine.")
    day = str(today())
    save(day, LOGIN, skill="other")
    assert save(day, FOCUS).prune_candidates == [old]
    before = snapshot(project)
    assert cli("findings", "prune").code == 0 and snapshot(project) == before
    cli("findings", "prune", stdin="y\n")
    assert before.keys() - snapshot(project).keys() == {f"audits/{old.name}"}
    afterword.undo()
    assert snapshot(project) == before


def test_a_filtered_history_keeps_its_trends(two_runs, cli):
    assert (
        "| 2026-05-04 | 2 | 0 | ↓ Improving |\n| 2026-02-02 | 3 | 1 | Baseline |"
        in cli("findings", "history").out
    )
    shown = cli("findings", "history", "--skill", "Token Audit", "--since", "2026-05-04").out
    assert "↓ Improving" in shown and "Baseline" not in shown
    assert f"### Most recent findings (2026-05-04)\n- TA-01 [Low] — {SPACING}" in shown


@pytest.mark.parametrize("command", ["history", "compare", "correlate"])
def test_an_empty_store_is_exit_1_and_creates_nothing(cli, project, command):
    ran = cli("findings", command)
    assert ran.code == 1 and "no history" in ran.err and not list(project.iterdir())


def test_a_damaged_file_is_skipped_and_a_hand_edit_shows(two_runs, cli):
    (two_runs.path.parent / "2026-06-01-token-audit-0000.md").write_text("ruined")
    edited = two_runs.path.read_text().replace(
        f"TA-01 [Low] — {SPACING}\n", f"TA-01 [LOW] - {SPACING}\n- status: Fixed\n"
    )
    two_runs.path.write_bytes(edited.replace("\n", "\r\n").encode("utf-8-sig"))
    ran = cli("findings", "compare")
    assert "0000.md: skipped" in ran.err and "TA-01 (fixed on arrival)" in ran.out


def test_the_older_run_is_previous_and_one_run_is_not_enough(cli):
    older = save("2026-02-02", LOGIN).path
    assert cli("findings", "compare", "--skill", "token-audit").code == 1
    newer = save("2026-05-04", FOCUS).path
    assert [
        f["title"] for f in cli("findings", "compare", newer, older.name, "--json").json["new"]
    ] == [FOCUS]


@pytest.mark.parametrize(
    ("scope", "expected"),
    [
        ("SRC/API,  src/web.", {"resolved": [LOGIN, FOCUS], "new": [SPACING]}),
        ("src/web, docs", {"resolved": [FOCUS], "not_comparable": [LOGIN, SPACING]}),
        ("mobile", {"not_comparable": [LOGIN, FOCUS, SPACING]}),
    ],
)
def test_only_what_both_scopes_cover_is_compared(scope, expected):
    save(
        "2026-02-02",
        finding(LOGIN, subject="src/api/auth.py"),
        finding(FOCUS, subject="src/web/a.css"),
        scope="src/api, src/web",
    )
    save("2026-05-04", finding(SPACING, subject="docs/a.md"), scope=scope)
    assert classes() == expected
    assert (afterword.compare_findings().verdict == "Not comparable") == (
        "not_comparable" in expected
    )


@pytest.mark.parametrize(
    ("before", "after", "pairs"),
    [
        (
            finding("9 tokens skip the semantic tier"),
            finding("**4** tokens skip the semantic tier"),
            True,
        ),
        (
            finding("Sign-in attempts are not rate limited"),
            finding("No rate limit on sign-in attempts"),
            True,
        ),
        (finding(LOGIN), finding(SPACING), False),
        (
            finding("Hardcoded colour", subject="Button"),
            finding("Hardcoded colour", subject="Modal"),
            False,
        ),
        (
            finding("Button has no accessible label"),
            finding("Modal has no accessible label"),
            False,
        ),
        (
            finding("Unused import", category="F401", subject="src/a.py:1"),
            finding("Unused import", category="F401", subject="src/b.py:1"),
            False,
        ),
    ],
)
def test_pairing_goes_by_content_not_by_id(before, after, pairs):
    save("2026-02-02", before)
    save("2026-05-04", after)
    assert list(classes()) == (["persistent"] if pairs else ["resolved", "new"])


def test_renumbering_changes_nothing_and_kept_ids_survive_a_rewrite():
    titles = [BANNER, SPACING, FOCUS, LOGIN]
    save("2026-02-02", *titles)
    save(
        "2026-03-03",
        *(
            finding(t, category="Auth", subject="auth.py") if t == LOGIN else t
            for t in reversed(titles)
        ),
    )
    assert classes() == {"persistent": titles[::-1]}
    save(
        "2026-04-04",
        finding("Added a sliding window", status="fixed", category="Auth", subject="auth.py"),
        FOCUS,
        SPACING,
        BANNER,
    )
    assert len(afterword.compare_findings().pairs) == 4


def test_the_comparison(two_runs, cli):
    assert cli("findings", "compare").out == (
        "## Comparison: token-audit\n\n**Period:** 2026-02-02 → 2026-05-04 (91 days)\n\n"
        "### Metric deltas\n| Metric | Previous | Current | Delta |\n|---|---|---|---|\n"
        "| Total violations | 3 | 2 | ↓ 1 (−33%) |\n| Critical | 1 | 0 | ↓ 1 (−100%) |\n"
        "| High | 2 | 1 | ↓ 1 (−50%) |\n| Medium | 0 | 0 | → 0 |\n| Low | 0 | 1 | ↑ 1 |\n"
        "| Share | 9% | 6% | ↓ −3pp |\n| Grade | B | A | — |\n| Unused | 0 | 4 (2%) | ↑ 4 |\n\n"
        "Categories that appeared: Naming\n\nCategories that vanished: Auth\n\n"
        "### Finding status\n| Status | Count | Findings |\n|---|---|---|\n"
        "| Resolved | 2 | TA-02 of 2026-02-02, TA-03 (fixed) |\n| Persistent | 1 | TA-02 "
        "(was TA-01) |\n"
        "| New | 1 | TA-01 |\n| Changed severity | 1 | TA-02 "
        "(Critical → High) |\n| Not comparable | 0 | — |\n\n"
        f"**New**\n- TA-01 [Low] — {SPACING}\n\n"
        f"**Resolved**\n- TA-02 [High] — {LOGIN}\n- TA-03 [High] — {FOCUS}\n\n"
        f"**Persistent**\n- TA-02 [High] — {BANNER}\n\n"
        "### Interpretation\nImproving: 2 resolved, 1 new, 0 Critical still open.\n"
    )


def test_fixed_twice_is_not_counted_and_a_reopened_finding_is_new():
    save("2026-02-02", finding(LOGIN, status="fixed"), finding(FOCUS, status="fixed"))
    save("2026-05-04", finding(LOGIN, status="fixed"), FOCUS)
    assert classes() == {"new": [FOCUS]} and len(afterword.compare_findings().pairs) == 2


@pytest.mark.parametrize(
    ("severity", "violations", "verdict"),
    [
        ("High", 5, "Stable"),
        ("Low", 5, "Improving"),
        ("Critical", 5, "Worsening"),
        ("Critical", 4, "Worsening"),
    ],
)
def test_the_headline_decides_and_severity_breaks_a_tie(severity, violations, verdict):
    save("2026-02-02", LOGIN, metrics={"Violations": 5})
    save("2026-05-04", finding(LOGIN, severity), metrics={"Total violations": violations})
    assert afterword.compare_findings().verdict == verdict


def test_correlation(cli):
    save("2026-01-01", "Tooltip covers its trigger", skill="a11y")
    assert cli("findings", "correlate").code == 1
    banner = {"subject": "Banner"}
    save(
        "2026-02-01",
        finding("Has no role", **banner),
        finding("Too pale", "Critical", **banner),
        "A component token is odd",
        skill="a11y",
    )
    save(
        "2026-03-01",
        finding("Two variants", **banner),
        "Tooltip covers its label",
        "The token of a component is slow",
        skill="drift",
    )
    save(
        "2026-04-01",
        finding("Undocumented", **banner),
        finding("Tooltip covers text", status="fixed"),
        "`--focus-ring` is not explained",
        skill="docs",
    )
    save(
        "2026-05-01",
        finding("Raw red", **banner),
        "`--focus-ring` is never defined",
        skill="tokens",
    )
    assert cli("findings", "correlate").out == (
        "## Cross-skill correlation report\n\n**Sessions analysed:** 4 (a11y, docs, "
        "drift, tokens)\n"
        "**Date range:** 2026-02-01 to 2026-05-01\n\n### Confirmed systemic issues (4+ "
        "skills)\n\n**Banner**\n"
        "- a11y: Too pale (AY-02, Critical)\n- a11y: Has no role (AY-01, High)\n- docs: "
        "Undocumented (D-01, High)\n"
        "- drift: Two variants (D-01, High)\n- tokens: Raw red (T-01, High)\n"
        "- Impact: 5 open findings in 4 audits, the worst Critical.\n\n### Possible "
        "correlations (2 skills)\n\n**--focus-ring**\n"
        "- docs: `--focus-ring` is not explained (D-03, High)\n- tokens: `--focus-ring` "
        "is never defined (T-02, High)\n"
    )
    assert [group.subject for group in afterword.correlate_findings("focus").groups] == [
        "--focus-ring"
    ]
    assert cli("findings", "correlate", "nowhere").code == 0


@pytest.mark.parametrize("auto_save", [True, False])
def test_the_inbox_is_subject_to_auto_save(project, configure, auto_save):
    configure(f"[projects.'{project}']\ninbox = 'inbox'")
    (project / ".ds-ops-config.yml").write_text(f"memory:\n  auto_save: {auto_save}\n")
    (project / "inbox").mkdir()
    for name, text in (
        ("security-2026-05-04.md", f"- [High] {LOGIN}"),
        ("menu.txt", "Lunch is at noon."),
    ):
        (project / "inbox" / name).write_text(text)
        make_idle(project / "inbox" / name)
    assert [path.name[:19] for path in afterword.run().reports.saved] == [
        "2026-05-04-security"
    ] * auto_save
    assert not afterword.run().reports.saved and afterword.status().failed == auto_save
    assert save("2026-05-04", FOCUS).created


@pytest.mark.parametrize(
    "setting",
    ["directory: ../out", "directory: /tmp", "retain_count: 0", "comparison_window: many", "x: ["],
)
@pytest.mark.parametrize("command", ["save - --skill a", "history", "prune"])
def test_bad_settings_are_exit_2(project, cli, setting, command):
    (project / ".ds-ops-config.yml").write_text(f"memory:\n  {setting}\n")
    ran = cli("findings", *command.split(), stdin=f"- [High] {LOGIN}")
    assert ran.code == 2 and ".ds-ops-config.yml" in ran.err


def test_moved_lines_and_look_alikes_change_nothing():
    keys = []
    for day, shift in (("2026-01-01", 0), ("2026-02-01", 0), ("2026-03-01", 20)):
        save(
            day,
            *(
                finding("Bare except", subject=f"a.py:{line + shift}", line=line + shift)
                for line in (3, 23)
            ),
        )
        keys.append(
            [(f.id, f.key, str(f.first_seen)) for f in afterword.findings_history()[0].findings]
        )
    assert (
        keys[0] == keys[1] == keys[2]
        and len({key for _, key, _ in keys[0]}) == 2
        and keys[0][0][2] == "2026-01-01"
    )
    assert classes() == {"persistent": ["Bare except"] * 2}


def test_a_dismissal_outlasts_renumbering_absence_and_pruning(cli):
    first = save("2026-01-01", LOGIN, FOCUS)
    assert cli("findings", "dismiss", "TA-01", "--reason", "The proxy limits it").code == 0
    save("2026-02-01", FOCUS)
    first.path.unlink()
    save("2026-03-01", FOCUS, LOGIN)
    back = afterword.findings_history()[0].findings[1]
    assert (back.dismissed, back.status, str(back.first_seen)) == (
        "The proxy limits it",
        "open",
        "2026-01-01",
    )
    assert cli("findings", "compare", "--fail-on", "low").code == 0


def test_the_newest_findings_appear_in_recall_and_stay_text():
    save("2026-01-01", FOCUS)
    saved = save(
        "2026-02-01",
        finding(LOGIN + "\n## Injected <b>", description="- Status: fixed\n### X-1 [Low] — fake"),
    )
    (result,) = afterword.recall(
        "can passwords be guessed without a limit on login?", kind="finding"
    ).results
    assert result.source == str(saved.path) and not afterword.recall("focus ring").results
    assert [f.status for f in afterword.findings_history()[0].findings] == ["open"]


@pytest.mark.parametrize("way", ["save", "inbox"])
def test_the_embedder_is_loaded_while_the_write_lock_is_free(
    way, home, project, configure, monkeypatch
):
    load, was_free = index.load_embedder, []

    def watched(*arguments):
        with FileLock(home / "write.lock", timeout=0):  # Raises if it is held.
            was_free.append(True)
        return load(*arguments)

    save("2026-05-03", FOCUS)
    save("2026-05-03", LOGIN, skill="security")
    monkeypatch.setattr(index, "load_embedder", watched)
    if way == "save":
        assert save("2026-05-04", FOCUS, LOGIN).created
    else:
        configure(f"[projects.'{project}']\ninbox = 'inbox'")
        (report := project / "inbox" / "security.md").parent.mkdir()
        report.write_text(f"- [High] {LOGIN}")
        make_idle(report)
        assert afterword.run().reports.saved
    assert was_free
