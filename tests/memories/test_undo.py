"""Undo, redo, erasing, and what goes once it is past undoing."""

import shutil
import sqlite3
import sys
import time
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

import afterword
from afterword.pipeline.jobs.opening import open_workspace
from afterword.pipeline.search.index import Index
from afterword.pipeline.storage import files, journal, patches
from tests.support import candidate, files_holding, snapshot

pytestmark = pytest.mark.usefixtures("no_embedder")

FACTS = ["Exports stop at 10,000 rows.", "The cache lives in Redis db 4.", "Tiles come from OSM."]
SECRETIVE = "The Quokkacorp acquisition closes in March."


def stored():
    return {each.snippet for text in FACTS for each in afterword.recall(text).results}


def traces(folder):
    return files_holding(folder, "Quokka") + files_holding(folder, "quokka")


@pytest.fixture
def days_later(monkeypatch):
    now = time.time()
    return lambda days: monkeypatch.setattr(time, "time", lambda: now + days * 86400)


@given(*[st.lists(st.sampled_from([b"a\n", b"b\r\n", b"\n", b"c"])).map(b"".join)] * 2)
def test_any_change_is_made_and_taken_back_exactly(before, after):
    hunks = patches.between(before, after)
    assert patches.made(before, hunks) == after and patches.taken_back(after, hunks) == before


@pytest.mark.parametrize("category", ["fact", "decision", "context", "capability"])
@pytest.mark.parametrize("undone", [0, 1])
def test_a_later_memory_does_not_block_the_undo_of_an_earlier_one(category, undone, store):
    kept = [afterword.remember(text, category=category, scope="app") for text in FACTS]
    afterword.undo(kept[undone].batch)
    assert stored() == set(FACTS) - {FACTS[undone]}
    assert FACTS[undone][:12].encode() not in b"".join(snapshot(store).values())
    assert "\n# " in f"\n{kept[2].path.read_text()}" and (store / "MEMORY.md").exists() == (
        category in ("fact", "capability")
    )
    afterword.redo(kept[undone].batch)
    assert stored() == set(FACTS)


def test_a_forgotten_entry_returns_to_its_place_in_a_log_that_has_grown():
    first, second = (afterword.remember(text, category="decision") for text in FACTS[:2])
    before = first.path.read_text()
    batches = [afterword.forget(each.id).batch for each in (second, afterword.remember(SECRETIVE))]
    afterword.remember(FACTS[2], category="decision")
    afterword.undo(batches[0])
    assert first.path.read_text().startswith(before) and stored() == set(FACTS)


def test_an_undo_can_be_undone_again_and_again(store, cli):
    afterword.remember("The dev server listens on port 3000.")
    held = afterword.remember("The dev server listens on port 4000.")
    before = snapshot(store)
    afterword.accept(held.id)
    after = snapshot(store)
    for _ in range(2):
        assert "afterword redo" in cli("undo").out
        assert snapshot(store) == before and len(afterword.review()) == 1
        assert "port 4000" in cli("redo").out
        assert snapshot(store) == after and not afterword.review()
    assert "nothing to redo" in cli("redo").err
    batch = afterword.undo().batch
    afterword.reject(held.id)
    assert "decided anew" in cli("redo", batch).err


def test_plain_undo_keeps_to_its_project(tmp_path):
    (other := tmp_path / "other").mkdir()
    ours, theirs = afterword.remember(FACTS[0]), afterword.remember(FACTS[1], project=other)
    assert afterword.undo().batch == ours.batch and theirs.path.exists()
    with pytest.raises(afterword.AfterwordError, match="nothing to undo in app"):
        afterword.undo()


def test_undo_in_a_copied_home_changes_the_copy(home, tmp_path, monkeypatch):
    path = afterword.remember(FACTS[0]).path
    monkeypatch.setenv("AFTERWORD_HOME", str(shutil.copytree(home, tmp_path / "copy")))
    afterword.undo()
    assert path.exists() and not snapshot(tmp_path / "copy")


def test_a_full_index_page_is_not_copied_and_an_erasure_spares_other_batches(home, store):
    first = afterword.remember(SECRETIVE)
    with (store / "MEMORY.md").open("a") as page:
        page.writelines(f"A line by hand, number {n}.\n" for n in range(195))
    later = [afterword.remember(text) for text in FACTS]
    assert "left out" in (store / "MEMORY.md").read_text()
    with closing(sqlite3.connect(home / "state.sqlite")) as db:
        assert not db.execute("SELECT 1 FROM edits WHERE instr(removed, 'number 100')").fetchall()
    afterword.forget(first.id, erase=True)
    assert not traces(home)
    for each in later:
        afterword.undo(each.batch)
    assert "](" not in (store / "MEMORY.md").read_text()


@pytest.mark.parametrize("category", ["fact", "decision", "context", "capability"])
def test_forgetting_a_correction_makes_the_old_memory_current(category, home):
    old = afterword.remember(FACTS[0], category=category, scope="app")
    before = old.path.read_text()
    new = afterword.remember(SECRETIVE)
    afterword.supersede(old.id, by=new.id)
    afterword.forget(new.id, erase=True)
    assert old.path.read_text() == before and not traces(home)


def test_forgetting_the_middle_of_a_succession_joins_its_ends():
    first, second, third = (afterword.remember(text).id for text in FACTS)
    afterword.supersede(first, by=second)
    afterword.supersede(second, by=third)
    afterword.forget(second)
    assert afterword.recall(FACTS[0]).results[0].id == third


def test_an_erasure_reaches_waiting_turns_shared_quotes_briefs_and_backups(home, transcript):
    said = f"Remember that {SECRETIVE}"
    (block,) = afterword.run(transcript(said, f"Noted: {SECRETIVE}")).sessions[0].blocks
    afterword.pause()
    afterword.run(transcript(said, session="waiting"))
    (home / "displaced").mkdir()
    (home / "displaced/copy.md").write_text(f"Kept.\n- {SECRETIVE}\n")
    assert afterword.brief().text and afterword.recall("Quokkacorp").results
    afterword.forget(block.id, erase=True)
    assert not traces(home) and (home / "displaced/copy.md").read_text() == "Kept.\n"


def test_an_erasure_spares_a_rival_that_differs_in_one_word():
    old, new = (
        afterword.remember(f"The nightly export of the orders table stops at {n} rows.")
        for n in (10, 20)
    )
    afterword.forget(old.id, erase=True)
    assert afterword.accept(new.id).count("written")


@pytest.mark.parametrize("how", ["rejected", "forgotten", "undone"])
def test_text_goes_when_its_undo_expires(how, home, configure, transcript, days_later):
    kept = afterword.remember(FACTS[0])
    configure(f'promotion = "{"review" if how == "rejected" else "auto"}"')
    (block,) = afterword.run(transcript(f"Remember that {SECRETIVE}")).sessions[0].blocks
    batch = afterword.undo().batch if how == "undone" else afterword.forget(block.id).batch
    days_later(29)
    assert afterword.status() and traces(home)
    days_later(32)
    afterword.run()
    spared = {"index", "sessions", "sessions-index"} if how == "undone" else set()
    assert not [path for path in traces(home) if spared.isdisjoint(path.parts)]
    with pytest.raises(afterword.AfterwordError, match="over 30 days old"):
        (afterword.redo if how == "undone" else afterword.undo)(batch)
    assert [change.state for change in afterword.why(kept.id).history] == ["expired"]


def test_a_held_item_never_expires(days_later):
    afterword.remember("The dev server listens on port 3000.")
    held = afterword.remember("The dev server listens on port 4000.")
    days_later(400)
    assert afterword.accept(held.id).count("written")


@pytest.mark.skipif(sys.platform == "win32", reason="cannot exchange two files")
@pytest.mark.parametrize("by_rename", [False, True])
def test_what_an_editor_saves_at_the_last_instant_is_kept(by_rename, home, monkeypatch, cli):
    log, publish = afterword.remember(FACTS[0], category="decision").path, files._publish

    def save_first(draft, target):
        if target == log:
            (saved := log.with_name("saving") if by_rename else log).write_text("By hand.\n")
            saved.replace(log)
        return publish(draft, target)

    monkeypatch.setattr(files, "_publish", save_first)
    ran = cli("remember", FACTS[1], "--category", "decision")
    (copy,) = (home / "displaced").iterdir()
    assert copy.read_text() == "By hand.\n" and str(copy) in ran.err


def test_a_callers_mistake_does_not_delete_the_index(home, monkeypatch):
    afterword.remember(FACTS[0])
    monkeypatch.setattr(Index, "discard", lambda _: pytest.fail("The index was deleted."))
    with open_workspace(None) as workspace, pytest.raises(KeyError):
        workspace.index.search(workspace.shelves(), lambda *_: {}["missing"])


@pytest.mark.parametrize("name", ["decisions/log.md", "MEMORY.md", "forgotten.md", "save-log.md"])
def test_a_file_over_the_limit_is_named_and_left_alone(name, store, cli, tmp_path):
    (path := store / name).parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        file.truncate(8 * 10**9)
    category = "decision" if "decisions" in name else "fact"
    for ran in (cli("remember", FACTS[0], "--category", category), cli("maintain")):
        is_unread = name == "save-log.md" and "Backlog" in ran.out
        assert is_unread or (name in ran.err and "over 20 MB" in ran.err)
    assert path.stat().st_size == 8 * 10**9


def test_a_write_that_would_pass_the_limit_is_refused(store, monkeypatch):
    monkeypatch.setattr(journal, "LARGEST_FILE", 100)
    (item,) = afterword.save([candidate(FACTS[0], "decision")]).items
    assert item.outcome == "failed" and "would be over" in item.reason and not snapshot(store)
