"""`list`, `edit`, `pin` and `move`, for each shape that a memory can have."""

import pytest

import afterword
from tests.support import MADE_UP_KEY, snapshot

OLD = "The quokka export stops at 10,000 rows."
NEW = "The wombat export stops at 500 rows."
BY_HAND = {
    "file": f"---\nname: export-limit\ndescription: {OLD}\ntags: [csv]\n---\n\n{OLD}\n",
    "headed entry": f"# Log\n\n## 2026-01-05 Quokka limit\n\n{OLD}\n\n## 2026-01-06 TLS\nCaddy.\n",
    "dated heading": f"# Log\n\n## {OLD} (2026-01-05)\n\n## TLS (2026-01-06)\nCaddy.\n",
    "bullet": f"# Log\n\n- 2026-01-05: {OLD}\n- 2026-01-06: Caddy.\n",
    "bold": f"**2026-01-05 — Limit** {OLD}\n\n**2026-01-06 — TLS** Caddy.\n",
    "section": f"# Notes\n\n## Export\n\n{OLD}\n\nAsk first.\n\n## TLS\n\nCaddy.\n",
    "bare": f"{OLD}\n",
    "windows": f"\ufeff# Notes\r\n\r\n## Export\r\n\r\n{OLD}\r\n\r\n## TLS\r\n\r\nCaddy.\r\n",
}


def listed(**filters):
    return {each.id: each for each in afterword.list_memories(**filters).memories}


@pytest.fixture(params=["fact", "decision", "context", "capability", *BY_HAND])
def name(request, store, no_embedder):
    if request.param not in BY_HAND:
        return afterword.remember(OLD, category=request.param).id
    store.mkdir(parents=True)
    (store / "notes.md").write_bytes(BY_HAND[request.param].encode())
    return next(name for name, each in listed().items() if OLD in each.text)


def test_a_memory_keeps_its_id_sources_and_pin_through_every_change(name, store, home):
    before, files, sources = listed(), snapshot(home / "memory"), afterword.why(name).sources
    batches = [afterword.pin(name).batch, afterword.edit(name, NEW).batch]
    after = listed()
    assert after.keys() == before.keys() and after[name].text == NEW
    assert [each for each in after if after[each].pinned] == [name]
    assert all(after[each].text == before[each].text for each in before.keys() - {name})
    assert afterword.pin(name).batch is None and afterword.edit(name, NEW).batch is None
    for is_global in True, False:
        batches.append(afterword.move(name, is_global=is_global).batch)
        moved = listed()[name]
        assert moved.source.is_relative_to(store) != is_global and listed().keys() == before.keys()
        assert (moved.text, moved.pinned, afterword.why(name).sources) == (NEW, True, sources)
    batches.append(afterword.unpin(name).batch)
    assert not listed(pinned=True)
    for batch in reversed(batches):
        afterword.undo(batch)
    assert snapshot(home / "memory") == files


def test_an_edit_leaves_the_old_words_in_no_title_cue_or_index_line(transcript, store, cli):
    (stored,) = afterword.run(transcript(f"Remember that {OLD}")).promoted.stored
    assert cli("edit", stored.id, "--text", NEW).code == 0
    assert "10,000" not in (page := (store / "MEMORY.md").read_text()) and page.count("500") == 2
    lines = listed()[stored.id].source.read_text().splitlines()
    assert [line for line in lines if "10,000" in line] == [
        line for line in lines if "quote" in line
    ]
    assert afterword.recall("wombat").results[0].id == stored.id


def test_a_pinned_section_can_be_unpinned_without_a_trace(store):
    store.mkdir(parents=True)
    (path := store / "notes.md").write_text(BY_HAND["section"])
    name = next(iter(listed()))
    afterword.pin(name)
    afterword.unpin(name)
    assert path.read_text() == BY_HAND["section"]


@pytest.mark.parametrize("category", ["fact", "decision"])
def test_new_text_stays_text_and_a_superseded_memory_stays_so(category):
    old, new = (afterword.remember(t, category=category).id for t in (OLD, "Caddy serves TLS."))
    afterword.supersede(old, by=new)
    text = "## 2026-02-01 Heading\n---\n<!-- afterword {} --> | Superseded by: x"
    assert afterword.edit(old, text).labels == ["superseded"]
    assert listed().keys() == {old, new} and listed()[old].text == text


def test_bad_changes_are_refused_with_nothing_written(cli, store):
    name = afterword.remember(OLD).id
    afterword.user.prefer("Indentation", "tabs")
    (preference,), before = listed(kind="preference"), snapshot(store)
    for arguments, cause in (
        (("edit", name, "--text", f"The key is {MADE_UP_KEY}"), "credential"),
        (("edit", name, "--text", " "), "empty"),
        (("edit", "0000000000", "--text", NEW), "No memory"),
        (("pin", preference), "preferences.md"),
        (("move", name), "one of --global, --here"),
        (("list", "--limit", "0"), "1 or more"),
    ):
        assert (ran := cli(*arguments)).code == 2 and cause in ran.err
    assert snapshot(store) == before


def test_list_is_newest_first_and_keeps_to_what_may_be_shown(transcript, cli, configure, tmp_path):
    assert "Nothing is stored" in cli("list").out
    (old,) = afterword.run(transcript(f"Remember that {OLD}")).promoted.stored
    rule = afterword.remember("Never use Bower.", category="correction", is_global=True).id
    afterword.remember("The migraine clinic is on Elm Street.")
    afterword.forget(afterword.remember("Caddy serves TLS.").id)
    (other := tmp_path / "other").mkdir()
    elsewhere = afterword.remember("Tiles come from OSM.", project=other).id
    configure("[memory.sensitive.health]\ntokens = ['migraine']\ndestination = 'health.md'")
    afterword.pin(old.id)
    shown = cli("list", "--json").json
    assert [each["id"] for each in shown["memories"]] == [rule, old.id] and shown["withheld"] == 1
    assert {"id", "kind", "title", "text", "source", "recorded"} <= shown["memories"][0].keys()
    assert f"[pinned] {OLD}" in (out := cli("list").out) and "migraine" not in out
    assert "[sensitive] The migraine" in cli("list", "--sensitive").out
    assert [*listed(kind="Correction")] == [*listed(is_global=True)] == [*listed(limit=1)] == [rule]
    assert elsewhere in listed(all_projects=True)
    assert "Memories  2 in this project, 1 global" in cli("status").out


def test_the_count_of_a_large_store_follows_its_files(store):
    store.mkdir(parents=True)
    for number in range(150):
        (store / f"{number}.md").write_text(
            f"---\nid: m{number}\nsources: []\n---\nFact {number}.\n"
        )
    assert afterword.status().memories == afterword.status().memories == 150
    (store / "0.md").write_text(BY_HAND["bullet"])
    assert afterword.status().memories == afterword.list_memories().total == 151


def test_a_large_store_is_listed_anew_after_a_hand_edit(store):
    store.mkdir(parents=True)
    for number in range(201):
        (store / f"m{number}.md").write_text(f"Crate {number} is full.\n")
    assert afterword.list_memories().total == 201
    (store / "m7.md").write_text("Crate 7 has been emptied.\n")
    (store / "m8.md").unlink()
    texts = {each.text for each in afterword.list_memories().memories}
    assert len(texts) == 200 and "Crate 7 has been emptied." in texts
