"""Forgetting several records, or a whole session."""

from datetime import UTC, datetime

import pytest

import afterword
from afterword.pipeline.archive import pages
from afterword.pipeline.jobs.opening import open_workspace
from tests.support import conversation, files_holding, snapshot, write_lines
from tests.support.sessions import SESSION

FACT = "The quokka export stops at 10,000 rows."
SHARED = "The tile server listens on port 8125."


def texts():
    return {each.text for each in afterword.list_memories().memories}


def test_several_ids_are_checked_first_and_one_undo_takes_all_back(cli, store):
    names = [
        afterword.remember(t, category="decision").id for t in (FACT, SHARED, "Caddy for TLS.")
    ]
    before = snapshot(store)
    assert cli("forget", *names[:2], "0000000000").code == 2 and snapshot(store) == before
    assert cli("forget").code == cli("forget", names[0], "--session", "s1").code == 2
    gone = cli("forget", *names[:2], names[0], "--json").json
    assert [each["id"] for each in gone["records"]] == names[:2] and gone["id"] == names[0]
    assert texts() == {"Caddy for TLS."}
    afterword.undo()
    assert snapshot(store) == before
    assert afterword.forget(id=names[0]).id == names[0]


def test_several_are_erased_at_once(home):
    names = [afterword.remember(text).id for text in (FACT, SHARED, "Caddy serves TLS.")]
    afterword.forget(names[0])
    afterword.forget(*names[:2], erase=True)
    assert not files_holding(home, "quokka") and not files_holding(home, "tile server")
    assert texts() == {"Caddy serves TLS."}


def test_forgetting_a_chain_of_successors_makes_the_first_current_again():
    names = [afterword.remember(text).id for text in (FACT, SHARED, "Caddy serves TLS.")]
    afterword.supersede(names[0], by=names[1])
    afterword.supersede(names[1], by=names[2])
    afterword.forget(*names[1:])
    assert afterword.why(names[0]).state == "stored"


def test_a_tombstone_tells_a_rejection_from_a_forget(transcript, configure):
    configure("promotion = 'review'")
    said = transcript(f"Remember that {FACT}", "Ok.", f"Remember that {SHARED}")
    first, second = (each.id for each in afterword.run(said).promoted.for_review)
    afterword.reject(first)
    afterword.forget(second)
    with open_workspace(None) as workspace:
        stones = workspace.tombstones_of(workspace.project)
    assert {stone.id: stone.is_rejection for stone in stones} == {first: True, second: False}


@pytest.fixture
def session(transcript, project):
    """With a memory of its own, one that another session shares, a held one and a queued turn."""
    afterword.remember("The Postgres port is 5432.")
    said = [f"Remember that {each}" for each in (FACT, SHARED, "the Postgres port is 6543.")]
    path = transcript(
        *(text for each in said for text in (each, "Ok.")), session="abcd-1", day="2099-01-01"
    )
    afterword.run(path)
    afterword.run(transcript(f"Keep in mind that {SHARED}", session="abcd-2"))
    afterword.pause()
    more = conversation("Remember that numbats use zone 7.", session="abcd-1", cwd=project)
    afterword.run(write_lines(path, more, "a"))
    afterword.resume()
    assert (afterword.status().queued, len(afterword.review())) == (1, 1)
    return path


def test_a_forgotten_session_leaves_only_what_has_another_source(session, cli, project, transcript):
    assert "2 sessions start with abcd" in cli("forget", "--session", "abcd").err
    assert cli("forget", "--session", "").code == cli("forget", "--session", "zzzz").code == 2
    assert FACT[:20] in cli("forget", "--session", "ABCD-1").out
    assert (afterword.status().queued, afterword.review()) == (0, [])
    more = conversation("Remember that dingoes use zone 9.", session="abcd-1", cwd=project)
    assert afterword.dry_run(write_lines(session, more, "a")).estimate.sessions == 0
    afterword.run(session)
    afterword.grade(session, again=True)
    afterword.run()
    assert texts() == {SHARED, "The Postgres port is 5432."}
    (shared,) = afterword.recall("tile server", limit=1).results
    assert [source.session_id for source in afterword.why(shared.id).sources] == ["abcd-2"]
    assert afterword.run(transcript(f"Remember that {FACT}", session="new")).promoted.written == 1


def test_undo_brings_a_session_back_with_what_waited(session, store):
    before = snapshot(store)
    afterword.forget(session="abcd-1")
    afterword.undo()
    assert snapshot(store) == before and len(afterword.review()) == 1
    assert ["zone 7" in each.text for each in afterword.run(session).promoted.stored] == [True]


@pytest.mark.parametrize("forgotten_first", [False, True])
def test_an_erased_session_leaves_none_of_its_words(session, home, forgotten_first):
    if forgotten_first:
        afterword.forget(session="abcd-1")
    assert afterword.forget(session="abcd-1", erase=True).batch is None
    for words in "quokka", "is 6543", "numbats", f"Remember that {SHARED}":
        assert not files_holding(home, words)
    (shared,) = afterword.recall("tile server", limit=1).results
    assert afterword.why(shared.id).sources[0].evidence[0].quote == f"Keep in mind that {SHARED}"


def test_a_session_takes_its_records_in_the_projects_own_stores(transcript, configure, project):
    configure(f"[projects.'{project}']\nlearn = ['user', 'state']")
    afterword.run(transcript(*SESSION))
    assert {"preference", "focus"} <= {each.type for each in afterword.list_memories().memories}
    afterword.forget(session="s1")
    assert not {"preference", "focus"} & {each.type for each in afterword.list_memories().memories}


def test_a_session_that_only_the_archive_knows_can_be_forgotten(home, store):
    (path := home / "sessions" / store.name / "old.md").parent.mkdir(parents=True)
    then, blank = datetime(2026, 1, 5, tzinfo=UTC), ("transcript", "agent", "folder", "branch")
    head = pages.Head(
        path=path, session_id="old one", started=then, ended=then, **dict.fromkeys(blank, "")
    )
    path.write_bytes(pages.written(head, [pages.Said("user", "said", FACT, 1, then)]))
    afterword.forget(session="old o")
    with open_workspace(None) as workspace:
        assert workspace.forgotten_sessions(workspace.project) == {"old one"}
