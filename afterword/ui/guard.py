"""Let in only the person who started the page, and only from the page itself."""

import secrets
from dataclasses import dataclass, field

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from afterword.ui.rendering import problem

LOOPBACK = "127.0.0.1"
STATIC = "/static"
LARGEST_BODY = 500_000

_COOKIE = "afterword"
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
        "img-src data:; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",  # Under `no-referrer` a form's Origin is `null`.
    "X-Content-Type-Options": "nosniff",
}
_USE_THE_ADDRESS = "Open the address that `afterword ui` printed. It changes with every start."


@dataclass
class Keys:
    """The secrets of one start."""

    port: int
    token: str = field(default_factory=secrets.token_urlsafe)
    cookie: str = field(default_factory=secrets.token_urlsafe)
    root: str = field(default_factory=lambda: f"/{secrets.token_hex(8)}/")
    """The path of every view. A browser gives a cookie to all ports of a host, so ours is tied
    to a path that no other server there can guess."""
    _single_use: str | None = None

    def address(self) -> str:
        return self._address(self.token)

    def address_for_one_use(self) -> str:
        self._single_use = secrets.token_urlsafe()
        return self._address(self._single_use)

    def redeem(self, token: str) -> bool:
        if self._single_use and _same(token, self._single_use):
            self._single_use = None
            return True
        return _same(token, self.token)

    def _address(self, token: str) -> str:
        return f"http://{LOOPBACK}:{self.port}/?token={token}"


class Guard:
    """Stands around the whole application, so that its error pages get the headers too."""

    def __init__(self, app: ASGIApp, keys: Keys) -> None:
        self._app, self._keys = app, keys
        self._hosts = {
            f"{name}:{keys.port}".removesuffix(":80") for name in (LOOPBACK, "localhost")
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        answer = self._own_answer(Request(scope)) or self._app
        await answer(scope, receive, send_with_headers)

    def _own_answer(self, request: Request) -> Response | None:
        """None lets the request through."""
        host, path = request.headers.get("host", "").lower(), request.scope["path"]
        if host not in self._hosts:  # Another site's name, pointed at this machine.
            return problem(400, "The page has another address", _USE_THE_ADDRESS)
        only_reads = request.method in ("GET", "HEAD")
        origin = request.headers.get("origin")
        if origin != f"http://{host}" and (origin or not only_reads):
            return problem(403, "That came from another site", "Nothing was read or changed.")
        if only_reads and path.startswith(f"{STATIC}/"):
            return None
        if only_reads and path == "/" and self._keys.redeem(request.query_params.get("token", "")):
            return self._welcome()
        if not _same(request.cookies.get(_COOKIE, ""), self._keys.cookie):
            return problem(403, "The page is locked", _USE_THE_ADDRESS)
        return None if only_reads else _unless_small(request)

    def _welcome(self) -> Response:
        response = RedirectResponse(self._keys.root, 303)
        # `Strict` would withhold it after a click on the address in a web page, such as a chat.
        response.set_cookie(
            _COOKIE, self._keys.cookie, path=self._keys.root, httponly=True, samesite="lax"
        )
        return response


def _unless_small(request: Request) -> Response | None:
    """The server reads no more than the stated length, so checking that is enough."""
    length = request.headers.get("content-length", "")
    if "transfer-encoding" in request.headers or not length.isdecimal():
        return problem(411, "That has no stated length", "Use the page's own forms.")
    if int(length) > LARGEST_BODY:
        return problem(413, "That is too long", "Nothing was changed. Go back and shorten it.")
    return None


def _same(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), secret.encode())
