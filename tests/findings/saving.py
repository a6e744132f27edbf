"""Runs to compare, saved from JSON."""

import json
from datetime import date

import afterword

BANNER = "Banner colours bypass the semantic tier"
SPACING = "Spacing names carry a unit"
FOCUS = "Focus ring has no token"
LOGIN = "Login has no rate limit"


def finding(title, severity="High", **more):
    return {"title": title, "severity": severity, **more}


def save(day, *findings, skill="token-audit", scope="web", **more):
    given = [finding(each) if isinstance(each, str) else each for each in findings]
    return afterword.save_findings(
        json.dumps({"findings": given, **more}),
        skill=skill,
        scope=scope,
        day=date.fromisoformat(day),
    )


def classes():
    compared = afterword.compare_findings(skill="token-audit")
    found = {
        name: [f.title for f in getattr(compared, name)]
        for name in ("resolved", "persistent", "new", "not_comparable")
    }
    return {name: titles for name, titles in found.items() if titles}
