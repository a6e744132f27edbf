"""The events that the agent waits for: a start, a prompt and a compaction."""

from _json import encode_basestring_ascii as quoted

from afterword.pipeline.brief import cache

_RECALLED = 3
_LONGEST_PROMPT = 1000


def give_brief(event: str, home: str, folder: str) -> None:
    if (kept := cache.read(home, folder)) is None:
        from afterword.pipeline.brief.composing import renew
        from afterword.pipeline.jobs.opening import open_workspace

        with open_workspace(folder) as workspace:
            kept = renew(workspace, workspace.project, folder, is_shown=True)
    _reply(event, *kept)


def give_recall(event: str, prompt: str, folder: str) -> None:
    from afterword.commands.searching import recall
    from afterword.pipeline.brief.wording import as_evidence, entry

    if asked := prompt.strip()[:_LONGEST_PROMPT]:
        found = recall(asked, limit=_RECALLED, stored_only=True, project=folder).results
        lines = [entry(each.snippet, each.id) for each in found if not each.labels]
        _reply(event, as_evidence(lines) if lines else "", "")


def keep_state(folder: str) -> None:
    from afterword.pipeline.jobs.compaction import before_compaction
    from afterword.pipeline.jobs.opening import open_workspace

    with open_workspace(folder) as workspace:
        before_compaction(workspace)


def _reply(event: str, for_agent: str, for_person: str) -> None:
    members = []
    if for_agent:
        context = f'"hookEventName": {quoted(event)}, "additionalContext": {quoted(for_agent)}'
        members.append(f'"hookSpecificOutput": {{{context}}}')
    if for_person:
        members.append(f'"systemMessage": {quoted(for_person)}')
    if members:
        print(f"{{{', '.join(members)}}}", flush=True)
