"""Every change to the user context, screened, and with its effects on the other files."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from datetime import date

from afterword.config.errors import InputError
from afterword.pipeline.stores.opened import Opened
from afterword.pipeline.stores.user import (
    availability,
    copies,
    decisions,
    folder,
    handoff,
    pending,
    personal,
    preferences,
    salvage,
    texts,
    views,
)
from afterword.pipeline.stores.user.decisions import APPROVED, DEFERRED, REJECTED, Decision
from afterword.pipeline.stores.user.pending import Item
from afterword.pipeline.stores.user.preferences import Preference
from afterword.pipeline.stores.user.texts import Said, folded
from afterword.pipeline.text import inputs
from afterword.pipeline.text.inputs import screened
from afterword.pipeline.text.words import shorten

_LONGEST_NOTE = 500
_MOST_STEPS = 12


@dataclass(frozen=True)
class Noted:
    preference: Preference
    """What stands now."""
    replaced: Preference | None
    applied: bool
    """False if a newer statement says otherwise. This one is then kept as superseded."""
    needs_confirmation: bool
    """It overturns something that the user said in so many words."""
    confirmation: str


@dataclass(frozen=True)
class Decided:
    decision: Decision
    superseded: list[Decision]
    deferred: Item | None
    resolved: list[Item]
    unblocked: list[Item]
    """The items that depended on a resolved one."""
    confirmation: str


@dataclass(frozen=True)
class Delivery:
    availability: str
    priority: str
    action: str
    """`deliver`, `batch` or `queue`."""


@dataclass(frozen=True)
class Added:
    item: Item
    delivery: Delivery


@dataclass(frozen=True)
class Resolved:
    item: Item
    outcome: str
    decision: Decision | None
    unblocked: list[Item]


@dataclass(frozen=True)
class Availability:
    state: str
    consequence: str
    released: list[Item]
    """The queue, on a return to `active`."""


def prefer(
    store: Opened,
    given: Preference,
    said: date | None = None,
    here: bool = False,
    may_copy: bool = True,
) -> Noted:
    """In the home, for every project or only `here`, with a copy in the project's own file.

    `said` is a day or, better, a moment. An older statement never displaces a newer one.
    """
    when = Said.of(said, store.now)
    new = replace(
        inputs.lines(given, "value"),
        key=inputs.required_line(given.key, "the key", texts.LONGEST_NAME).rstrip(": "),
        group=inputs.optional_line(given.group, "the group", texts.LONGEST_NAME).strip("#*: "),
        day=when.day,
        moment=when.moment,
    )
    if folded(new.group) == folded(preferences.SUPERSEDED):
        raise InputError("`Superseded` holds replaced preferences. Name another group.")
    screened(new.text, "the preference")  # A credential may show only beside its label.
    copies.settle(store)
    with folder.changing(store, views.COMMUNICATION) if may_copy else nullcontext():
        old = personal.named(store, new.key)
        original = _put_in_home(store, new, old, when, here)
        standing, line = preferences.named(original, new.key), preferences.named(store, new.key)
        assert standing
        is_current = _agree(standing, new)
        if may_copy and (is_current or (line and when.precedes(line.day, line.moment))):
            preferences.put(store, new, when)
            if (line := preferences.named(store, new.key)) and _agree(line, standing):
                copies.note(original, store, new.key)
    copies.settle(store)
    standing = personal.named(store, new.key) or standing
    applied = _agree(standing, new)
    replaced = None
    if old and applied and not _agree(old, new):
        replaced = replace(old, superseded=True, superseded_on=when.day)
    return Noted(
        preference=standing,
        replaced=replaced,
        applied=applied,
        needs_confirmation=replaced is not None and not replaced.inferred,
        confirmation=f"{'Noted' if applied else 'Kept the newer'}: {standing.text}",
    )


def _put_in_home(
    store: Opened, new: Preference, old: Preference | None, when: Said, here: bool
) -> Opened:
    """Gives the folder that holds it. `old` is what applies so far, wherever that is written."""
    general, own = personal.in_home(store)
    for side in (general, own):
        salvage.repair(side, side.root / preferences.FILE)
    if old:
        inferred = new.inferred and (old.inferred or not _agree(old, new))
        new = replace(new, key=old.key, group=new.group or old.group, inferred=inferred)
    exception = None if here else preferences.named(own, new.key)
    if exception and not when.precedes(exception.day, exception.moment):
        if _agree(exception, new):
            preferences.overwrite(own, new.key, None)
        else:
            preferences.retire(own, preferences.id_of(exception), when.day)
    preferences.put(original := own if here else general, new, when)
    return original


def _agree(one: Preference, other: Preference) -> bool:
    return folded(one.value) == folded(other.value)


def decide(
    store: Opened, given: Decision, said: date | None = None, re_raise: str = "", answers: str = ""
) -> Decided:
    """It answers the pending item that `answers` names, and any whose text is its title."""
    when, re_raise = Said.of(said, store.now), inputs.optional_line(re_raise, "the condition")
    new = Decision(
        title=inputs.required_line(given.title, "the title"),
        day=when.day,
        verdict=verdict_named(given.verdict, (APPROVED, REJECTED, DEFERRED)),
        choice=inputs.required_line(given.choice, "the choice"),
        context=screened(given.context, "the context"),
        reason=screened(given.reason, "the reason"),
        constraints=screened(given.constraints, "the constraints"),
        issues=texts.issue_names(given.issues),
        moment=when.moment,
    )
    if new.verdict == REJECTED and not new.reason:
        raise InputError("A rejection needs a reason. Give the user's own words with --reason.")
    if re_raise and new.verdict != DEFERRED:
        raise InputError("Only a deferral is raised again. Leave out --re-raise.")
    named = [pending.named(pending.items(store), answers)] if answers else []
    with folder.changing(store, views.PENDING, views.DECISIONS):
        logged, superseded = _log(store, new, when)
        answered = named + [
            item
            for item in pending.items(store)
            if folded(item.text) == folded(new.title) and item not in named
            if not logged.superseded_by and (item.added or date.min) <= when.day
        ]
        deferred = None
        if new.verdict == DEFERRED and answered:
            deferred, answered = pending.defer(store, answered[0], re_raise), []
        elif new.verdict == DEFERRED and not logged.superseded_by:
            waiting = Item(kind="deferred", text=new.title, added=when.day, re_raise=re_raise)
            deferred = pending.add(store, replace(waiting, related=new.issues))
        unblocked = [freed for item in answered[::-1] for freed in pending.remove(store, item)]
    confirmation = f"Recorded: {new.choice} {new.verdict.lower()}"
    return Decided(logged, superseded, deferred, answered, unblocked, confirmation)


def verdict_named(word: str, allowed: Sequence[str]) -> str:
    return inputs.choice(REJECTED if folded(word) == "denied" else word, allowed, "a verdict")


def log_routing(store: Opened, request: str, role: str) -> Decision:
    """Both texts have been checked."""
    title = shorten(request, 80)
    routing = Decision(
        title=title,
        day=store.now.date(),
        verdict=decisions.ROUTED,
        choice=f"to {role}",
        context=request if request != title else "",
    )
    with folder.changing(store):
        return _log(store, routing, Said(store.now.date()))[0]


def add_item(store: Opened, given: Item) -> Added:
    """It is marked as queued if the user's availability says so."""
    delivery = gate(store, given.priority)
    waiting = pending.items(store) if given.depends_on else []
    item = replace(
        inputs.lines(given, "text"),
        kind=inputs.choice(given.kind, pending.KINDS, "a kind of item"),
        added=store.now.date(),
        priority=delivery.priority,
        related=texts.issue_names(given.related),
        depends_on=tuple(pending.named(waiting, name).id for name in given.depends_on),
        queued=delivery.action == "queue",
    )
    with folder.changing(store, views.PENDING):
        return Added(pending.add(store, item), delivery)


def resolve(
    store: Opened, name: str, outcome: str, verdict: str, choice: str, reason: str
) -> Resolved:
    """A decided item enters the log under its own text."""
    outcome = inputs.choice(outcome, ("answered", "decided", "cancelled"), "an outcome")
    if outcome != "decided" and (verdict or choice):
        raise InputError("Only a decided item has a verdict and a choice. Resolve it as decided.")
    item = pending.named(pending.items(store), name)
    if outcome != "decided":
        with folder.changing(store, views.PENDING):
            return Resolved(item, outcome, None, pending.remove(store, item))
    if not verdict:
        raise InputError("A decided item needs a verdict. Give --verdict approved or rejected.")
    verdict = verdict_named(verdict, (APPROVED, REJECTED))
    given = Decision(item.text, verdict, choice or item.text, reason=reason, issues=item.related)
    decided = decide(store, given, answers=item.id)
    return Resolved(item, outcome, decided.decision, decided.unblocked)


def gate(store: Opened, priority: str) -> Delivery:
    priority = inputs.choice(priority, pending.PRIORITIES, "a priority")
    state = handoff.read(store).availability
    return Delivery(state, priority, availability.gate(state, priority))


def set_availability(store: Opened, state: str, interaction: str = "") -> Availability:
    state = inputs.choice(state, availability.STATES, "an availability")
    interaction = inputs.optional_line(interaction, "the interaction", _LONGEST_NOTE)
    with folder.changing(store):
        values = {
            "Availability": state,
            "Last Interaction": interaction or f"set to {state} on {store.now:%Y-%m-%d %H:%M}",
            "Last Updated": str(store.now.date()),
        }
        handoff.put(store.open(handoff.FILE), values)
        released = pending.release(store) if state == "active" else []
    return Availability(state, availability.consequence(state), released)


def write_handoff(
    store: Opened,
    supplied: Mapping[str, str | None] = {},
    resume: Sequence[str] = (),
    new_session: bool = False,
) -> handoff.Handoff:
    """`supplied` are fields by name. The others are kept, and an empty text clears its field."""
    values = inputs.given_lines(supplied, _LONGEST_NOTE)
    steps = [inputs.required_line(step, "a resume instruction", _LONGEST_NOTE) for step in resume]
    if len(steps) > _MOST_STEPS:
        raise InputError(f"A handoff takes {_MOST_STEPS} steps at most. Point to a file for more.")
    had_one = bool(store.read(handoff.FILE))
    folder.repair(store)
    if new_session and had_one:
        last = handoff.read(store).session_id
        values["Session ID"] = handoff.next_session_id(last, store.now.date())
        values["Previous Session"] = last
    document = store.open(handoff.FILE)
    handoff.put(document, values | {"Last Updated": str(store.now.date())})
    handoff.put_steps(document, steps)
    return handoff.read(store)


def _log(store: Opened, new: Decision, when: Said) -> tuple[Decision, list[Decision]]:
    outcome = decisions.put(store, new, when)
    if len(store.read(decisions.FILE) or b"") > decisions.LARGEST_LOG:
        decisions.archive(store)
    return outcome
