"""Find the rule behind a SARIF result, and from the two its severity and its message."""

import re
from dataclasses import dataclass

from afterword.pipeline.reports import vocabulary
from afterword.pipeline.reports.findings import Severity
from afterword.pipeline.reports.scanners.paths import element
from afterword.pipeline.text.loose_json import Json, as_dict, as_dicts, as_list, as_text

_LEVELS: dict[str, Severity] = {"error": "High", "warning": "Medium", "note": "Low", "none": "Low"}
_SCORES: dict[Severity, float] = {"Critical": 9, "High": 7, "Medium": 4, "Low": 0}
_LINK = re.compile(r"\[((?:[^\[\]\\]|\\.){1,300}+)\]\((\d+|(?:sarif|https?):[^\s()]*+)\)")


@dataclass(frozen=True)
class Rule:
    id: str
    descriptor: Json
    component: Json

    @property
    def summary(self) -> str:
        return as_text(as_dict(self.descriptor.get("shortDescription")).get("text"))


class Tool:
    """The driver and the extensions of one run."""

    def __init__(self, run: Json) -> None:
        self._tool = as_dict(run.get("tool"))
        self._driver = as_dict(self._tool.get("driver"))
        self._components = [self._driver, *as_dicts(self._tool.get("extensions"))]
        self.name = as_text(self._driver.get("name"))
        self._known: dict[str, list[tuple[Json, Json]]] = {}
        for component in self._components:
            for rule in as_dicts(component.get("rules")):
                for name in {as_text(rule.get("id")), as_text(rule.get("guid"))} - {""}:
                    self._known.setdefault(name, []).append((rule, component))
        self._invocations = as_dicts(run.get("invocations"))
        self._overrides = {
            (at, id(rule.descriptor) if rule.descriptor else rule.id): each.get("configuration")
            for at, invocation in enumerate(self._invocations)
            for each in as_dicts(invocation.get("ruleConfigurationOverrides"))
            for rule in [self._referred(as_dict(each.get("descriptor")))]
        }

    def rule_of(self, result: Json) -> Rule:
        short = {"id": result.get("ruleId"), "index": result.get("ruleIndex")}
        return self._referred(short | as_dict(result.get("rule")))

    def _referred(self, reference: Json) -> Rule:
        name, owner = as_text(reference.get("id")), as_dict(reference.get("toolComponent"))
        guid = owner.get("guid")
        component = element(self._tool.get("extensions"), owner.get("index")) or next(
            (each for each in self._components if guid and each.get("guid") == guid), self._driver
        )
        names = [name, name.rpartition("/")[0]]  # An id may add one part to its rule's.
        rule = element(component.get("rules"), reference.get("index"))
        if not rule or (name and rule.get("id") not in names):  # Merging leaves stale indices.
            wanted = filter(self._known.__contains__, [as_text(reference.get("guid")), *names])
            found = self._known.get(next(wanted, ""), [({}, component)])
            rule, component = next((each for each in found if each[1] is component), found[0])
        return Rule(name or as_text(rule.get("id")), rule, component)

    def severity_of(self, result: Json, rule: Rule) -> Severity | None:
        for holder in (result, rule.descriptor):
            if scored := _scored(str(as_dict(holder.get("properties")).get("security-severity"))):
                return scored
        level = as_text(result.get("level")).lower()
        if as_text(result.get("kind")).lower() in ("open", "review") and level in ("", "none"):
            return None
        level = level or self._configured_level(result, rule).lower() or "warning"
        if level == "error" and self.name == "ruff":  # Its level for every rule.
            return None
        return _LEVELS.get(level) or vocabulary.severity_of(level)

    def _configured_level(self, result: Json, rule: Rule) -> str:
        at = as_dict(result.get("provenance")).get("invocationIndex")
        if not isinstance(at, int):
            at = 0 if len(self._invocations) == 1 else -1
        override = self._overrides.get((at, id(rule.descriptor) if rule.descriptor else rule.id))
        default = as_dict(rule.descriptor.get("defaultConfiguration"))
        return as_text(as_dict(override).get("level") or default.get("level"))


def _scored(score: str) -> Severity | None:
    """GitHub's convention, in which 0 stands for no score. Some tools write a word."""
    try:
        value = float(score)
    except ValueError:
        return None if score == "None" else vocabulary.severity_of(score)
    return next((name for name, floor in _SCORES.items() if value >= floor and value), None)


def message_of(result: Json, rule: Rule) -> str:
    message = as_dict(result.get("message"))
    name, arguments = as_text(message.get("id")), as_list(message.get("arguments"))
    stored = (
        as_dict(rule.descriptor.get("messageStrings")).get(name),
        as_dict(rule.component.get("globalMessageStrings")).get(name),
    )
    texts = (
        as_dict(each).get(form) for form in ("text", "markdown") for each in (message, *stored)
    )
    text = next(filter(None, map(as_text, texts)), "")
    if name or arguments:  # Elsewhere tools quote code, and do not double its braces.
        fills = {"{{": "{", "}}": "}"} | {f"{{{at}}}": str(a) for at, a in enumerate(arguments)}
        text = re.sub(r"\{\{|\}\}|\{\d+\}", lambda found: fills.get(found[0], found[0]), text)
    locations = [*as_dicts(result.get("locations")), *as_dicts(result.get("relatedLocations"))]
    targets = {str(each.get("id")) for each in locations}

    def unlinked(link: re.Match[str]) -> str:
        if link[2].isdigit() and link[2] not in targets:  # Code, such as `handlers[name](0)`.
            return link[0]
        return re.sub(r"\\(.)", r"\1", link[1]) + f" ({link[2]})" * link[2].startswith("http")

    return _LINK.sub(unlinked, text).strip()
