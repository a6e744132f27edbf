"""The sections, fields and columns of each team file."""

from collections.abc import Mapping
from dataclasses import dataclass

from afterword.pipeline.markdown import fields, tables

BULLET = "- **{}:**"
BOLD = "**{}:**"
PLAIN = "{}:"


@dataclass(frozen=True)
class Part:
    """A second-level section: a table, some fields, or free text."""

    title: str
    columns: tuple[str, ...] = ()
    fields: tuple[str, ...] = ()


@dataclass(frozen=True)
class Layout:
    title: str
    head: tuple[str, ...] = ()
    """The fields under the title."""
    parts: tuple[Part, ...] = ()

    def part(self, title: str) -> Part:
        known = (part for part in self.parts if part.title.casefold() == title.casefold())
        return next(known, Part(title))

    def skeleton(self, values: Mapping[str, str]) -> list[str]:
        """A new file. `values` fill the fields of its head and first section."""
        blocks = [
            [f"# {self.title}"],
            [fields.line(PLAIN, name, values.get(name, "")) for name in self.head],
        ]
        for part in self.parts:
            given = values if part is self.parts[0] else {}
            blocks += [
                [f"## {part.title}"],
                tables.heading(part.columns) if part.columns else [],
                [fields.line(BULLET, name, given.get(name, "None")) for name in part.fields],
            ]
        return [line for block in blocks if block for line in ["", *block]][1:]


STATE = Layout(
    "Chief of Staff State",
    parts=(
        Part("Session Info", fields=("Session ID", "Started", "Last Updated", "Status")),
        Part("Current Focus", fields=("Primary Task", "Priority", "Started")),
        Part("Pending Actions", ("ID", "Action", "Priority", "Deadline", "Status")),
        Part("Active Alerts", ("Alert ID", "Type", "Severity", "Since")),
        Part("Recent Decisions", ("Time", "Decision", "Rationale")),
        Part(
            "Coordination State",
            fields=("Team Size", "Active Agents", "Last Roster Update", "Last Team Broadcast"),
        ),
        Part("Resource Status", fields=("Memory", "CPU Load", "Last Check")),
        Part("Notes"),
    ),
)
ROSTER = Layout(
    "Team Roster",
    ("Last Updated", "Total Agents", "Active", "Inactive"),
    (
        Part(
            "Active Team Members",
            ("Session Name", "Role", "Status", "Last Seen", "Current Task", "Performance"),
        ),
        Part("Inactive Team Members", ("Session Name", "Role", "Last Active", "Reason")),
        Part("Role Summary", ("Role", "Assigned", "Target")),
        Part("Team Changes Log", ("Time", "Change", "Agent", "Details")),
    ),
)
LOG = Layout("Coordination Log", ("Session", "Started"), (Part("Events"),))
ALERTS = Layout(
    "Active Alerts",
    ("Last Updated",),
    (
        Part("Critical"),
        Part("Warning"),
        Part("Recently Resolved", ("Alert ID", "Type", "Duration", "Resolved At")),
    ),
)
RESOLVED_ALERTS = Layout("Resolved Alerts")
DAILY = Layout(
    "Daily Performance Metrics",
    ("Date", "Generated"),
    (Part("Team Summary", ("Metric", "Value", "Previous", "Change")), Part("Individual Metrics")),
)
MONTHLY = Layout(
    "Agent Performance",
    ("Period", "Role"),
    (
        Part("Monthly Summary", ("Metric", "Value", "Team Avg", "Target")),
        Part("Weekly Breakdown", ("Week", "Tasks", "On-Time", "Quality")),
        *map(Part, ("Trend", "Strengths", "Areas for Improvement", "Recommendations")),
    ),
)
ERRORS = Layout("Error Log")

TIMES = frozenset(
    {"started", "last updated", "since", "time", "last roster update", "last team broadcast"}
    | {"last check", "last seen", "last active", "triggered", "resolved at", "generated"}
    | {"timestamp", "deadline", "date"}
)
"""The fields and columns that hold a time."""
