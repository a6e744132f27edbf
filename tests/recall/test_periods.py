"""The day or period that a question names."""

from datetime import date

import pytest

from afterword.pipeline.text.periods import has_subject, period_in

WEDNESDAY = date(2026, 6, 17)
NAMED = {
    "on 2026-04-21": "2026-04-21",
    "on 21.04.2026": "2026-04-21",
    "on 4/21/2026": "2026-04-21",
    "on the 21st of April": "2026-04-21",
    "on Apr. 21, 2025": "2025-04-21",
    "on december 24": "2025-12-24",
    "on may 5": "2026-05-05",
    "2026年4月21日": "2026-04-21",
    "from April 2026": "2026-04-01 2026-04-30",
    "in 2026-02": "2026-02-01 2026-02-28",
    "in March": "2026-03-01 2026-03-31",
    "in may": "2026-05-01 2026-05-31",
    "in October": "2025-10-01 2025-10-31",
    "last June": "2025-06-01 2025-06-30",
    "in 2025": "2025-01-01 2025-12-31",
    "today": "2026-06-17",
    "this morning": "2026-06-17",
    "Yesterday": "2026-06-16",
    "the day before yesterday": "2026-06-15",
    "on Monday": "2026-06-15",
    "on Wednesday": "2026-06-17",
    "last Wednesday": "2026-06-10",
    "3 days ago": "2026-06-14",
    "a few days ago": "2026-06-12 2026-06-16",
    "two weeks ago": "2026-05-31 2026-06-06",
    "six months ago": "2025-12-01 2025-12-31",
    "last week": "2026-06-08 2026-06-14",
    "this week": "2026-06-15 2026-06-21",
    "last weekend": "2026-06-13 2026-06-14",
    "in the last week": "2026-06-10 2026-06-17",
    "over the past 3 days": "2026-06-14 2026-06-17",
    "last month": "2026-05-01 2026-05-31",
    "since June": "2026-06-01 2026-06-17",
    "after 2026-06-01": "2026-06-02 2026-06-17",
    "before March": "0001-01-01 2026-02-28",
    "between March and May 2025": "2025-03-01 2025-05-31",
    "from Monday to Tuesday": "2026-06-15 2026-06-16",
}


@pytest.mark.parametrize("phrase", NAMED)
def test_a_period_is_found_and_taken_out(phrase):
    period, days = period_in(f"what broke {phrase}?", WEDNESDAY), NAMED[phrase].split()
    assert (str(period.since), str(period.until)) == (days[0], days[-1])
    assert period.rest == "what broke?"


@pytest.mark.parametrize(
    "question",
    [
        "why pin 2026.3.4?",
        "is API version 2024-06-20 required?",
        "what is in dump-2026-04-21.sql or 2026-04-21.md?",
        "where is logs/2026-04-21 kept?",
        "what does `since yesterday` return?",
        "why does date.today() drift?",
        "this may fail, so how long may 5 workers wait?",
        "May 3 workers share a port?",
        "what we log in may leak",
        "who is April?",
        "what runs every Monday?",
        "does it finish in 2000 seconds?",
        "what of 2026-02-31, or 03/04/2026?",
    ],
)
def test_what_only_looks_like_one_is_no_period(question):
    assert period_in(question, WEDNESDAY) is None


def test_a_subject_is_whatever_no_question_about_any_day_would_say():
    assert not any(map(has_subject, ["what did we decide?", "decisions", "what happened", ""]))
    assert all(map(has_subject, ["what did we decide about tides?", "what is due?", "прилив"]))
