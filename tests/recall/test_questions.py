"""Questions that name a time, a tag, or a word in another form."""

from datetime import date, timedelta

import pytest

import afterword
from afterword.pipeline.search.terms import Asked, query_terms, record_terms
from afterword.pipeline.text.dates import local_now

LOG = """\
[2025-02-03] **Buoys** — Buoys report over satellite, because the mast radio fades.
---
[2025-03-11] **Charts** — Tide charts are printed on A3.
---
[2025-05-06] **Gauges** — Gauges are polled each minute.
---
[2025-05-20] **Colours** — Tide charts are printed in two colours.
---
[2025-01-09] **Permit** — The harbour permit is due on 2025-05-06.
---
[2025-01-10] **Export** — The export fails when the ferry list is empty.
---
[2025-05-06] **Rent** — Rent is due monthly.
"""


def titles(query, **options):
    return [result.title for result in afterword.recall(query, **options).results]


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")


def test_a_period_selects_by_the_recorded_date(store):
    today = local_now().date()
    recent = f"---\n[{today - timedelta(1)}] **Moorings** — Moorings are numbered.\n"
    write(store / "decisions/log.md", LOG + recent)
    write(store / "lessons/log.md", "[2025-03-28] **Fog** — Fog blinds the camera.\n")
    write(store / "undated.md", "# Tea\n\nThe kettle is in the boathouse.\n")
    assert titles("what did we decide on 2025-03-11?") == ["Charts"]
    assert titles("what did we decide yesterday?") == ["Moorings"]
    assert titles("what happened in March 2025?") == ["Fog", "Charts"]
    assert titles("decisions from March 2025") == ["Charts", "Fog"]
    assert titles("what did we decide", since=date(2025, 5, 10)) == ["Moorings", "Colours"]
    assert titles("how were tide charts printed in March 2025?") == ["Charts"]
    assert titles("what did we decide in 2024?") == []


def test_a_date_that_is_the_subject_still_finds_its_record(store):
    today = f"---\n[{local_now().date()}] **Format** — The export is a CSV file.\n"
    write(store / "decisions/log.md", LOG + today)
    assert titles("what is due on 2025-05-06?")[0] == "Permit"
    assert titles("what is due on 6 May 2025?")[0] == "Permit"
    assert titles("why does today's export fail?")[0] == "Export"
    write(
        store / "lessons/log.md", "[2025-01-02] **Flash** — The buoy's memory is stored in flash."
    )
    assert titles("how is memory stored today?")[0] == "Flash"


def test_a_period_does_not_list_what_is_sensitive(store):
    write(store / "health.md", "---\nname: Knee\nsensitive: true\ndate: 2025-03-11\n---\nSore.\n")
    assert titles("what happened on 2025-03-11?") == []


def test_an_inflected_word_is_found_and_shown(store):
    write(store / "a.md", "# Буи\n\nДатчики приливов проверяются каждую неделю.\n")
    write(store / "b.md", "# Hafen\n\nDie Rechnungen werden im Hafenamt gedruckt.\n")
    (found,) = afterword.recall("датчик прилива").results
    assert [found.snippet[a:b] for a, b in found.highlights] == ["Датчики", "приливов"]
    assert titles("Rechnung") == ["Hafen"]
    assert titles("датч", unfinished=True) == ["Буи"]


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("παλίρροια", "Οι παλίρροιες μετρώνται κάθε ώρα"),
        ("ميناء", "تصل السفن إلى الميناء صباحا"),
        ("किताब", "सभी किताबें यहाँ हैं"),
        ("imprimir", "Las cartas se imprimen en el puerto"),
        ("journal", "Les journaux sont gardés un mois"),
        ("fattura", "Le fatture sono stampate ogni mese"),
        ("lasku", "Laskut lähetetään aina maanantaina"),
        ("fatura", "Faturalar her ay gönderilir"),
    ],
)
def test_each_language_has_its_own_endings(query, text):
    terms = record_terms(text)
    assert set(query_terms(query)) & set(terms.split())
    assert Asked(query).coverage(terms) == 1


def test_english_keeps_its_terms():
    assert record_terms("The die is cast in LA, as a con") == "die cast la con"
    assert query_terms("when are the charts printed?") == ["charts", "printed"]


@pytest.mark.parametrize(
    "head",
    [
        "tags: [dredging, low-water]\naliases:\n  - Nereus",
        "Tags: dredging, low-water\nalias: Nereus",
    ],
)
def test_tags_and_aliases_match(store, head):
    write(store / "survey.md", f"---\n{head}\n---\n\n# Weekly job\n\nIt starts at 03:00.\n")
    assert [titles(each) for each in ("Nereus", "dredging", "low-water")] == [["Weekly job"]] * 3
