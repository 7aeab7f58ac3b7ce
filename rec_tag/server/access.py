"""Who may ask: those with the token or, for a store without one, programs on this machine."""

import hmac
from http import HTTPStatus

from aiohttp import web

from rec_tag.server.answers import RequestError
from rec_tag.server.loopback import is_loopback


def require_token(request: web.Request, token: str) -> None:
    scheme, _, given = request.headers.get("Authorization", "").partition(" ")
    ours, theirs = (each.encode(errors="surrogateescape") for each in (token, given.strip()))
    if scheme.lower() != "bearer" or not hmac.compare_digest(ours, theirs):
        raise RequestError(
            "Send the server's REC_TAG_TOKEN as `Authorization: Bearer TOKEN`.",
            HTTPStatus.UNAUTHORIZED,
        )


def require_local_program(request: web.Request) -> None:
    """A browser says that a page asks. A page whose name leads here shows in the Host header."""
    host = request.headers.get("Host", "localhost")
    name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
    from_page = (
        "Origin" in request.headers or request.headers.get("Sec-Fetch-Site", "none") != "none"
    )
    if from_page or not is_loopback(name):
        raise RequestError(
            "Without REC_TAG_TOKEN, this server answers only programs that call it as localhost "
            "or by a loopback address. Let your site's back end call it, and not a web page.",
            HTTPStatus.FORBIDDEN,
        )
