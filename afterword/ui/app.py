"""Route each request to its view, and turn errors into messages."""

from collections.abc import Callable
from http import HTTPStatus
from pathlib import Path

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

import afterword
from afterword.pipeline.storage.failures import explained, is_foreseen
from afterword.ui import activity, findings, memories, review, sessions, steering
from afterword.ui.guard import STATIC, Guard, Keys
from afterword.ui.rendering import problem
from afterword.ui.visit import Desk, Notice, Visit

View = Callable[[Visit], Response]

_VIEWS: dict[str, View] = {
    "": review.first_view,
    "review": review.held_items,
    "memories": memories.search,
    "results": memories.results,
    "memory": memories.memory,
    "provenance": memories.provenance,
    "ignored": steering.ignored,
    "sessions": sessions.by_day,
    "excerpt": sessions.excerpt,
    "turns": sessions.turns,
    "findings": findings.trends,
    "compare": findings.compare,
    "correlated": findings.correlated,
    "finding": findings.finding,
    "story": findings.story,
    "activity": activity.overview,
}
_ACTIONS: dict[str, View] = {
    "accept": review.accept,
    "reject": review.reject,
    "edit": steering.edit,
    "pin": steering.pin,
    "unpin": steering.unpin,
    "move": steering.move,
    "forget": steering.forget,
    "forget-ticked": steering.forget_ticked,
    "forget-session": steering.forget_session,
    "ignore": steering.ignore,
    "unignore": steering.unignore,
    "undo": activity.undo,
    "redo": activity.redo,
    "search": memories.ask,
}


def create_app(keys: Keys, project: str | Path | None) -> ASGIApp:
    desk = Desk(keys.root, project)

    def reading(name: str, view: View) -> Route:
        def endpoint(request: Request) -> Response:
            return _answer(view, Visit(desk, request.query_params), _not_shown)

        return Route(desk.root + name, endpoint)

    def changing(name: str, action: View) -> Route:
        async def endpoint(request: Request) -> Response:
            async with request.form(max_files=0) as form:
                visit = Visit(desk, {key: str(value) for key, value in form.items()})
            return await run_in_threadpool(_answer, action, visit, _not_done)

        return Route(desk.root + name, endpoint, methods=["POST"])

    def refused(request: Request, error: Exception) -> Response:
        if isinstance(error, HTTPException):
            code, message = error.status_code, "The page has nothing like that. Choose a view."
        else:  # Starlette raises it again afterwards, for the server to log.
            code, message = 500, "This is a fault in afterword. Its terminal shows the details."
        root = None if request.scope["path"].startswith(STATIC) else desk.root
        return problem(code, HTTPStatus(code).phrase.capitalize(), message, root)

    routes = [
        *(reading(name, view) for name, view in _VIEWS.items()),
        *(changing(name, action) for name, action in _ACTIONS.items()),
        Mount(STATIC, StaticFiles(packages=[("afterword.ui", "static")])),
    ]
    handlers = {HTTPException: refused, Exception: refused}
    return Guard(Starlette(routes=routes, exception_handlers=handlers), keys)


def _answer(view: View, visit: Visit, failed: Callable[[Visit, Exception], Response]) -> Response:
    try:
        return view(visit)
    except Exception as error:
        if not is_foreseen(error):
            raise
        return failed(visit, error)


def _not_shown(visit: Visit, error: Exception) -> Response:
    code = 400 if isinstance(error, afterword.InputError) else 500
    return problem(code, "This cannot be shown", explained(error), visit.desk.root)


def _not_done(visit: Visit, error: Exception) -> Response:
    return visit.back(Notice(explained(error), failed=True))
