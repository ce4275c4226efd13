"""The checks that every request passes before any route sees it."""

import hmac
from urllib.parse import quote, urlencode

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from memvault.httpserver.access import Access

MAX_BODY = 2 * 1024 * 1024

_HEADERS = {
    "content-security-policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",  # with `no-referrer`, our own forms would send `Origin: null`
    "x-content-type-options": "nosniff",
    "x-dns-prefetch-control": "off",
    "cache-control": "no-store",
}


class Guard:
    def __init__(self, app: ASGIApp, access: Access, ticket: str) -> None:
        """Wrap an application. `ticket` is a key that lets one browser in, once."""
        self._app = app
        self._access = access
        self._ticket = ticket

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        request = Request(scope, receive)
        answer = self._refuse_other_sites(request) or self._require_token(request)
        body = None if answer else await _body(request)
        if body is None:
            answer = answer or _refusal(request, 413, f"the body is over {MAX_BODY:,} bytes", "Send it in parts.")
            return await answer(scope, receive, send_with_headers)
        waiting: list[Message] = [{"type": "http.request", "body": body}]

        async def receive_again() -> Message:
            return waiting.pop() if waiting else await receive()

        return await self._app(scope, receive_again, send_with_headers)

    def _refuse_other_sites(self, request: Request) -> Response | None:
        """Return a refusal if the request names an unknown host or comes from another site."""
        headers = request.headers
        hosts = headers.getlist("host")
        if len(hosts) != 1 or not self._access.knows_host(hosts[0]):
            return _refusal(request, 403, "this server doesn't answer to that Host", "Use the address that it printed.")
        own = {f"{scheme}://{hosts[0].lower()}" for scheme in ("http", "https")}
        is_foreign = any(origin.lower() not in own for origin in headers.getlist("origin"))
        # A link from elsewhere may open a page. Nothing else from another site gets in, with or without an Origin.
        is_link = request.method == "GET" and headers.get("sec-fetch-dest") == "document"
        if is_foreign or (headers.get("sec-fetch-site") in ("cross-site", "same-site") and not is_link):
            return _refusal(request, 403, "the request came from another site", "Call it from outside a browser.")
        return None

    def _require_token(self, request: Request) -> Response | None:
        """Return None if the request may pass, else a refusal or a redirect that swaps `?key=` for a cookie."""
        access = self._access
        if not access.token:
            return None
        cookie = f"memvault-{request.headers['host'].rpartition(':')[2].strip(']')}"  # cookies don't tell ports apart
        if request.method == "GET" and self._accepts_key(request.query_params.get("key", "")):
            rest = urlencode([pair for pair in request.query_params.multi_items() if pair[0] != "key"])
            path = "/" + quote(request.scope["path"].lstrip("/"))
            onward = RedirectResponse(f"{path}?{rest}" if rest else path, 303)
            onward.set_cookie(cookie, access.pass_key, httponly=True, samesite="lax")
            return onward
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        if access.accepts(bearer.strip() if scheme.lower() == "bearer" else request.cookies.get(cookie, "")):
            return None
        remedy = "Send `Authorization: Bearer TOKEN`, or open the link that `memvault ui` printed."
        refusal = _refusal(request, 401, "this server needs its token", remedy)
        refusal.headers["www-authenticate"] = "Bearer"
        return refusal

    def _accepts_key(self, key: str) -> bool:
        """Return True if `key` is the token, the pass key or the ticket. The ticket works only once."""
        if self._ticket and hmac.compare_digest(key.encode("utf-8", "replace"), self._ticket.encode()):
            self._ticket = ""
            return True
        return self._access.accepts(key)


async def _body(request: Request) -> bytes | None:
    """Return the request's body, or None if it is too long or incomplete.

    A chunked body states no length, so it is counted as it arrives.
    """
    stated = request.headers.get("content-length", "")
    if stated.isdecimal() and int(stated) > MAX_BODY:
        return None
    body = bytearray()
    while (message := await request.receive())["type"] == "http.request":
        body += message.get("body", b"")
        if len(body) > MAX_BODY:
            break
        if not message.get("more_body"):
            return bytes(body)
    return None  # also when the client hung up: half a request is never acted on


def _refusal(request: Request, status: int, cause: str, remedy: str) -> Response:
    if "text/html" in request.headers.get("accept", ""):
        return PlainTextResponse(f"memvault: {cause}.\n{remedy}\n", status)
    return JSONResponse({"error": cause, "remedy": remedy}, status)
