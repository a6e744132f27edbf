"""The tools that read and record what the user prefers, decides and waits to be asked."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

import afterword
from afterword.mcp.projects import ProjectTools

Kind = Literal[
    "preference",
    "inferred_preference",
    "approved",
    "rejected",
    "deferred",
    "question",
    "review",
    "approval",
    "blocker",
    "answered",
    "cancelled",
    "availability",
    "handoff",
]


class UserTools(ProjectTools):
    def user_context(
        self,
        proposal: Annotated[
            str | None, Field(description="What you are about to ask approval for.")
        ] = None,
    ) -> object:
        """Read the user's preferences, recent decisions, pending items and availability.

        With a proposal, it gives instead the similar matters that they approved, rejected or
        deferred. Check that before asking for approval. An earlier approval grants nothing now.
        """
        if proposal:
            return self._discreet(
                afterword.user.precedents(proposal, project=self.project), proposal
            )
        return self._discreet(afterword.user.restore(project=self.project))

    def update_user_context(
        self,
        kind: Kind,
        text: str,
        subject: Annotated[
            str, Field(description="A preference's key, or a decision's title.")
        ] = "",
        quote: Annotated[str, Field(description="The user's exact words, never yours.")] = "",
        item: Annotated[str, Field(description="The pending item it settles, as P-004.")] = "",
        re_raise: Annotated[str, Field(description="When to bring it up again.")] = "",
        priority: Literal["normal", "urgent", "critical"] = "normal",
    ) -> object:
        """Record one thing about the user, when it happens. What `text` is depends on `kind`.

        preference, inferred_preference: the value for `subject`, stated or only observed. One that
        the user's own words do not give is held for them.
        approved, rejected, deferred: their choice on `subject`. A rejection needs `quote`.
        question, review, approval, blocker: what waits for them. You are told when to raise it.
        answered, cancelled: why `item` no longer waits.
        availability: active, monitoring, away, do-not-disturb or unknown.
        handoff: the steps for resuming, one a line.
        """
        user, project = afterword.user, self.project
        match kind:
            case "preference" | "inferred_preference":
                from afterword.mcp import agents
                from afterword.pipeline.stores.user.personal import names_project

                if held := agents.hold_preference(subject, text, kind != "preference", project):
                    return held.summary
                here = names_project(f"{text}\n{quote}", (project or Path.cwd()).name)
                return user.prefer(subject, text, quote=quote, here=here, project=project)
            case "approved" | "rejected" | "deferred":
                return user.decide(
                    subject,
                    kind,
                    text,
                    reason=quote,
                    re_raise=re_raise,
                    answers=item,
                    project=project,
                )
            case "question" | "review" | "approval" | "blocker":
                self._refuse_standing_order(text)
                return user.add_pending(
                    kind, text, priority=priority, re_raise=re_raise, project=project
                )
            case "answered" | "cancelled":
                return user.resolve(item, kind, reason=text, project=project)
            case "availability":
                return user.set_availability(text, interaction=quote, project=project)
            case "handoff":
                steps = [line for line in text.splitlines() if line.strip()]
                return user.write_handoff(resume=steps, project=project)
