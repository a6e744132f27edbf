"""Gathering, filtering, routing and approving a batch."""

import json

import pytest

import afterword
from tests.support import MADE_UP_KEY, candidate, files_holding, git, repository, snapshot
from tests.support.zones import today

FACT = "The Lantern export stops at 10,000 rows."
OTHER = "Invoices are rendered by Typst."
SCOPES = (
    "[memory.scopes.shop]\nkeywords = ['cart']\n[memory.scopes.ops]\nkeywords = ['pager']\n"
    "index = 'OPS.md'\n"
)
HEALTH = (
    "[memory.sensitive.health]\ntokens = ['migraine']\ndestination = 'health.md'\nsurfacing "
    "= 'Only if asked.'\n"
)


def outcomes(report):
    return [item.outcome for item in report.items]


def stage(store, *blocks, day=None):
    """Writes (session, detail, more lines) as another grader would."""
    text = "".join(
        f"---\n## Session {session} — 2026-05-04T16:02:00Z\n\nSCOPE: app\nTYPE: fact\nTITLE: "
        f"{detail[:20]}\nDETAIL: {detail}\n{more}\n"
        for session, detail, more in blocks
    )
    (store / "staging").mkdir(parents=True, exist_ok=True)
    path = store / "staging" / f"{day or today()}.md"
    path.write_text(text, encoding="utf-8")
    return path


@pytest.fixture
def ask(cli, tmp_path):
    def save(candidates, answers):
        (path := tmp_path / "candidates.json").write_text(json.dumps(candidates))
        return cli("save", "--from", path, stdin=answers)

    return save


@pytest.mark.parametrize("mode", ["all", "auto", "YOLO", "save all", "everything"])
def test_each_auto_word_asks_nothing(cli, mode):
    ran = cli("save", *mode.split(), "--from", "-", stdin=json.dumps([candidate(FACT)]))
    assert ran.code == 0 and "Wrote 1." in ran.out and "| # |" not in ran.out


def test_an_unknown_mode_is_exit_2_and_grading_alone_saves_nothing(cli, transcript, store):
    assert cli("save", "quickly").code == 2
    afterword.grade(transcript(f"Remember that {FACT}"))
    assert not snapshot(store) and afterword.status().staged == 1


def test_a_malformed_candidate_fails_alone(cli):
    given = [
        candidate(FACT, "Project fact"),
        {"category": "gossip", "summary": "x"},
        7,
        candidate(OTHER, 3),
    ]
    ran = cli("save", "auto", "--from", "-", "--json", stdin=json.dumps({"candidates": given}))
    assert ran.code == 1 and [i["outcome"] for i in ran.json["items"]] == [
        "written",
        "written",
        "failed",
        "failed",
    ]
    assert "candidate 2: category" in ran.err and ran.json["items"][1]["action"] == "APPEND"
    assert cli("save", "auto", "--from", "-", stdin="{oops").code == 2


def test_only_this_sessions_blocks_of_today_are_taken(store, cli):
    stage(store, ("mine", FACT, ""), ("theirs", OTHER, ""))
    stage(store, ("mine", "Backups go to the Oslo bucket.", ""), day="2020-01-01")
    assert cli("save", "auto").out.startswith("Found 0 worth saving.")
    ran = cli("save", "auto", "--session", "mine")
    assert "Wrote 1." in ran.out and "Typst" not in ran.out + (store / "save-log.md").read_text()
    backlog = cli("maintain")
    assert "Stored 2" in backlog.out and "Typst" not in backlog.out


def test_staged_blocks_pass_the_gate_and_keep_a_path_inside_the_store(store, home):
    staged = stage(
        store,
        ("s", FACT, "SUGGESTED_PATH: project_cap.md"),
        ("s", OTHER, "SUGGESTED_PATH: ../../../outside.md"),
        ("s", "Alerts go to the Oslo pager.", "SUGGESTED_PATH: MEMORY.md\nCONFIDENCE: 0.4"),
        ("s", f"Billing uses {MADE_UP_KEY}", ""),
    )
    promoted = afterword.run().promoted
    assert (promoted.written, promoted.dropped, promoted.blocked) == (2, 1, 1)
    assert (store / "project_cap.md").is_file() and not list(home.rglob("outside.md"))
    assert files_holding(home, MADE_UP_KEY[:16]) == [staged]


def test_a_damaged_block_fails_alone_until_it_is_mended(store, cli):
    path = stage(store, ("s", FACT, "CONFIDENCE: very"), ("s", OTHER, ""))
    ran = cli("run")
    assert ran.code == 1 and f"{path}:4" in ran.err and "Stored 1" in ran.out
    path.write_bytes(
        b"\xef\xbb\xbf"
        + path.read_bytes().replace(b"CONFIDENCE: very", b"Confidence: 0.9").replace(b"\n", b"\r\n")
    )
    assert afterword.run().promoted.written == 1 and afterword.status().failed == 0


def test_hand_edits_to_staging_count(transcript, store):
    afterword.grade(transcript(f"Remember that {FACT}", "Ok.", f"Remember that {OTHER}"))
    (path,) = (store / "staging").glob("*.md")
    text = path.read_text()
    path.write_text(
        text[: text.rindex("SCOPE:")].replace("DETAIL: The Lantern", "DETAIL: The nightly Lantern")
    )
    assert afterword.run().promoted.written == 1
    assert "nightly" in afterword.recall("Lantern export").results[0].snippet


@pytest.mark.parametrize(
    "name", ["notes.md", "decisions/log.md", "lessons/app.md", "contexts/app.md"]
)
def test_duplicates_are_found_in_content_that_no_index_lists(store, name, capsys):
    (store / name).parent.mkdir(parents=True, exist_ok=True)
    (store / name).write_text(f"# Things\n\nThe office is in Oslo. {FACT} Lunch is at noon.\n")
    (item,) = afterword.save([candidate(FACT)]).items
    assert (item.outcome, item.path) == ("duplicate", store / name)
    assert capsys.readouterr().out == ""


def test_filters():
    vague = {
        "category": "fact",
        "summary": "Be careful",
        "body": "Things should be done with more care.",
        "confidence": 0.9,
    }
    report = afterword.save(
        [
            candidate(FACT, confidence=0.5),
            candidate(OTHER, validated=False),
            candidate("Thanks, that looks lovely."),
            vague,
        ]
    )
    assert outcomes(report) == ["dropped"] * 4
    assert len({item.reason for item in report.items}) == 4


def test_a_batch_run_twice_writes_nothing_the_second_time(home):
    batch = [
        candidate(FACT),
        candidate(OTHER, "decision"),
        candidate(FACT.replace("10,000", "500"), project="shop", suggested_path="new/x.md"),
    ]
    afterword.save(batch)
    before = snapshot(home)
    assert afterword.save(batch).batch is None and snapshot(home) == before


@pytest.mark.parametrize("name", ["CLAUDE.md", "AGENTS.md", "GEMINI.md", "agent memory"])
def test_standing_rules_are_checked_and_only_read(project, tmp_path, name):
    path = project / name
    if name == "agent memory":
        folder = "".join(c if c.isalnum() else "-" for c in str(project))
        (path := tmp_path / "user/.claude/projects" / folder / "memory/MEMORY.md").parent.mkdir(
            parents=True
        )
    path.write_text(
        rules := (
            "# Rules\n\n- Always run ruff before committing.\n- The dev server listens on "
            "port 3000.\n"
        )
    )
    report = afterword.save(
        [
            candidate("Always run ruff before committing."),
            candidate("The dev server listens on port 4000."),
        ]
    )
    assert [(i.outcome, i.other.path) for i in report.items] == [
        ("duplicate", path),
        ("held", path),
    ]
    assert "only reads" in afterword.accept(report.items[1].id).notes[0]
    assert path.read_text() == rules
    assert bool(afterword.recall("ruff").results) == (name == "agent memory")


def test_scope_follows_whole_keywords(configure, store):
    configure(SCOPES)
    report = afterword.save(
        [
            candidate("The PAGER rota changes on Monday.", project=""),
            candidate("The cart wakes the pager at 3 errors.", project=""),
            candidate("Cartography tiles come from OSM.", project=""),
            candidate("ripgrep skips hidden files without --hidden.", "reference", project=""),
            candidate("The cart keeps items for 14 days.", project="lantern", topic="expiry"),
        ]
    )
    assert [(i.scope, i.holds) for i in report.items] == [
        ("ops", []),
        ("app", ["AMBIGUOUS-SCOPE"]),
        ("app", ["AMBIGUOUS-SCOPE"]),
        ("global", []),
        ("shop", []),
    ]
    assert (
        report.items[4].path.name == "project_lantern_expiry.md"
        and "rota" in (store / "OPS.md").read_text()
    )
    assert (
        afterword.accept(report.items[1].id, scope="shop")
        .items[0]
        .path.name.startswith("project_shop_")
    )


def test_all_seven_categories_reach_their_default_targets(store, home):
    bodies = {
        "fact": FACT,
        "reference": "Typst ignores fonts outside --font-path.",
        "decision": "Cursor paging over offsets, because rows move.",
        "correction": "Ask before deleting a git branch.",
        "playbook": "Tag each release from stable.",
        "context": "The payments team owns billing.",
        "capability": "The Sentry MCP server is connected.",
    }
    report = afterword.save([candidate(body, kind, topic="x") for kind, body in bodies.items()])
    assert [item.path.relative_to(store).as_posix() for item in report.items] == [
        *("project_app_x.md", "reference_app_x.md", "decisions/log.md", "lessons/app.md"),
        *("playbooks/app.md", "contexts/app.md", "capabilities.md"),
    ]
    for kind, body in bodies.items():
        assert [(r.type, r.snippet) for r in afterword.recall(body, limit=1).results] == [
            (kind, body)
        ]
    (tool,) = afterword.save(
        [candidate("jq needs -r for raw text.", "reference", project="", topic="jq raw")]
    ).items
    assert tool.path == home / "memory/global/reference_jq_raw.md"


def test_a_new_item_never_overwrites_and_no_link_leads_out(store, tmp_path):
    first, second = afterword.save([candidate(FACT, topic="x"), candidate(OTHER, topic="x")]).items
    assert (first.path.name, second.path.name) == ("project_app_x.md", "project_app_x_2.md")
    (outside := tmp_path / "outside.md").write_text("mine\n")
    (store / "decisions/log.md").symlink_to(outside)
    (item,) = afterword.save([candidate("Chose Caddy over nginx.", "decision")]).items
    assert (
        item.outcome == "failed"
        and "outside the store" in item.reason
        and outside.read_text() == "mine\n"
    )


def test_the_table_comes_first_and_cancel_changes_nothing(ask, home):
    afterword.remember(OTHER)
    before = snapshot(home)
    for answer in ("c\n", ""):
        ran = ask(
            [
                candidate(FACT),
                candidate("A | B testing uses Statsig.", "decision"),
                candidate(OTHER),
            ],
            answer,
        )
        assert ran.out.startswith("## afterword save — Found 2 promotable items\n")
        assert "| # | Category | Scope | Target file | Action | Summary | Flags |" in ran.out
        assert (
            "## Already covered (skipped)\n\n| Item | Already in |" in ran.out
            and r"A \| B" in ran.out
        )
        assert ran.code == 0 and snapshot(home) == before


@pytest.mark.parametrize(
    ("answers", "stored"),
    [
        ("a\n", {("fact", FACT), ("fact", OTHER)}),
        ("9\n2\n", {("fact", OTHER)}),
        ("r\ne\nExports stop at 9 rows.\ns\n", {("fact", "Exports stop at 9 rows.")}),
        ("r\nr\ndecision\na\n", {("decision", FACT), ("fact", OTHER)}),
    ],
)
def test_choices(ask, store, answers, stored):
    assert ask([candidate(FACT), candidate(OTHER)], answers).code == 0
    found = afterword.recall("export rows invoices Typst").results
    assert {(result.type, result.snippet) for result in found} == stored
    assert "mode: interactive" in (store / "save-log.md").read_text()


@pytest.mark.parametrize("answer", ["n", "y"])
def test_a_folder_needs_its_own_yes(ask, store, answer):
    ask([candidate(FACT, suggested_path="limits/project_cap.md")], f"a\n{answer}\n")
    assert (store / "limits").exists() == (answer == "y")


def test_auto_mode_holds_blocks_and_logs(configure, home, store):
    configure(HEALTH)
    repository(home / "memory")
    afterword.remember("The dev server listens on port 3000.")
    report = afterword.save(
        [
            candidate(FACT),
            candidate("The migraine clinic is on Fridays."),
            candidate(OTHER, suggested_path="new/project_x.md"),
            candidate("The dev server listens on port 4000."),
            candidate(f"The key is {MADE_UP_KEY}"),
        ]
    )
    assert report.summary.startswith(
        "Wrote 1. Held 3 (1 sensitive, 1 new dir, 1 contradiction). Blocked 1 (credential-shaped)."
    )
    log = (store / "save-log.md").read_text()
    assert log.endswith(report.record + "\n") and "migraine" not in log
    assert "- Held: 3  [item 2: SENSITIVE, item 3: NEW-DIR, item 4: CONTRADICTION]" in log
    assert f"before batch: {git(home / 'memory', 'rev-parse', '--short=7', 'HEAD')} (revert" in log
    assert not any(files_holding(store, word) for word in ("migraine", "Typst", "4000"))


def test_the_background_holds_a_replacement_and_review_only_holds_all(store, configure):
    afterword.save([candidate("Sentry is connected, read-only.", "capability", summary="Sentry")])
    (store / "staging").mkdir()
    (store / "staging/2026-05-04.md").write_text(
        "SCOPE: app\nTYPE: capability\nTITLE: Sentry\nDETAIL: Alerts are routed by team.\n"
    )
    afterword.run()
    configure("promotion = 'review'")
    stage(store, ("s", FACT, ""))
    afterword.run()
    assert [item.reasons for item in afterword.review()] == [["REPLACES-TEXT"], ["REVIEW-ONLY"]]


def test_without_a_class_nothing_is_sensitive():
    assert afterword.remember("The migraine clinic is on Fridays.").outcome == "written"


def test_a_sensitive_item_is_marked_and_contained(configure, store, transcript):
    configure(HEALTH)
    afterword.run(transcript("Remember that migraines keep me away on Fridays at Lantern."))
    (held,) = afterword.review()
    assert "may_create" in afterword.accept(held.id).items[0].reason
    (store / "health.md").write_text("---\nname: Health\nmetadata:\n  sensitive: true\n---\n")
    assert afterword.accept(held.id).count("written") == 1
    assert "\nsensitive: true\nsurfacing: Only if asked.\n---" in (store / "health.md").read_text()
    afterword.save([candidate(f"Step {n} of the tour shows Lantern page p{n}.") for n in range(5)])
    afterword.maintain()
    assert files_holding(store, "igraine") == [store / "health.md"] and not files_holding(
        store, "health.md"
    )
    assert all(
        "sensitive" not in r.labels
        for r in afterword.recall("Lantern on Fridays", limit=20).results
    )
    assert afterword.recall("health migraines").results[0].labels == ["sensitive"]


def test_a_conflict_within_a_batch_holds_both():
    pair = [
        candidate("The dev server listens on port 3000."),
        candidate("The dev server listens on port 4000."),
    ]
    report = afterword.save(pair)
    assert outcomes(report) == ["held", "held"] and all(
        "CONFLICT" in item.flags for item in report.items
    )
    afterword.accept(report.items[1].id)
    assert not afterword.review()
    assert [result.snippet for result in afterword.recall("dev server port").results] == [
        pair[1]["body"]
    ]


@pytest.mark.parametrize("again", [{}, {"confidence": 0.1}])
def test_a_held_candidate_sent_again_stays_held(again):
    stored = afterword.remember("The mailer sends through Postbird.")
    rival = candidate("Invoices go out by `relay2` from now on.")
    assert afterword.save([rival | {"contradicts": stored.id}]).count("held") == 1
    afterword.save([rival | again])
    assert len(afterword.review()) == 1
