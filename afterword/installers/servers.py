"""Our entry among an agent's MCP servers. What the person has added to it stays."""

from typing import Any

from afterword.installers import toml_text
from afterword.installers.agents import Agent
from afterword.installers.commands import Found, Launch, recognise
from afterword.installers.environment import is_carried
from afterword.installers.json_text import JsonText
from afterword.installers.plan import Plan

_NAME = "afterword"
_IN_JSON, _IN_TOML = "mcpServers", "mcp_servers"


def installed_server(plan: Plan, agent: Agent) -> Found | None:
    entry = _entry(plan, agent)
    return recognise("mcp", _words(entry), _variables(entry, carried=True))


def add_server(plan: Plan, agent: Agent, launch: Launch) -> None:
    entry = _entry(plan, agent)
    if entry and not any(_NAME in word for word in _words(entry)):
        cause = f"another MCP server is named `{_NAME}`"
        raise plan.file(agent.servers_file).fault(cause, "Rename it")
    program, *arguments = launch.arguments
    updated = {**entry, "command": program, "args": arguments}
    variables = _variables(entry, carried=False) | dict(launch.variables)
    if variables or "env" in entry:
        updated["env"] = variables
    if updated != entry:
        _set_entry(plan, agent, updated)


def remove_server(plan: Plan, agent: Agent) -> None:
    if installed_server(plan, agent):
        _set_entry(plan, agent, None)


def _entry(plan: Plan, agent: Agent) -> dict[str, Any]:
    draft = plan.file(agent.servers_file)
    if agent.servers_file.suffix == ".json":
        entry = JsonText(draft, agent.allows_comments).get((_IN_JSON, _NAME), dict)
    else:
        servers = toml_text.parsed(draft).get(_IN_TOML, {})
        entry = servers.get(_NAME, {}) if isinstance(servers, dict) else None
    if not isinstance(entry, dict):
        raise draft.fault(f"`{_IN_TOML}` is not a table of servers", "Correct it")
    return entry


def _set_entry(plan: Plan, agent: Agent, entry: dict[str, Any] | None) -> None:
    draft, is_json = plan.file(agent.servers_file), agent.servers_file.suffix == ".json"
    label = f"{_IN_JSON if is_json else _IN_TOML}.{_NAME}"
    draft.show(_shown(label, _entry(plan, agent)), _shown(label, entry))
    if not is_json:
        toml_text.set_table(draft, _IN_TOML, _NAME, entry)
    elif entry is None:
        JsonText(draft, agent.allows_comments).remove((_IN_JSON, _NAME))
    else:
        JsonText(draft, agent.allows_comments).put((_IN_JSON, _NAME), entry)


def _words(entry: dict[str, Any]) -> list[str]:
    arguments = entry.get("args")
    return list(
        map(str, [entry.get("command"), *(arguments if isinstance(arguments, list) else [])])
    )


def _variables(entry: dict[str, Any], carried: bool) -> dict[str, str]:
    variables = entry.get("env")
    pairs = variables.items() if isinstance(variables, dict) else ()
    return {name: value for name, value in pairs if is_carried(name) == carried}


def _shown(label: str, entry: dict[str, Any] | None) -> list[str]:
    if not entry:
        return []
    variables = {name: str(value) for name, value in _variables(entry, carried=True).items()}
    return [f"{label}: {Launch(variables, _words(entry)).line}"]
