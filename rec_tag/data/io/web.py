"""Files on a web server. A URL's login and query go to that server, and nowhere else."""

import base64
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any
from urllib.parse import unquote_to_bytes, urlsplit

import lazy_loader
from upath import UPath

from rec_tag.errors import DataError

aiohttp = lazy_loader.load("aiohttp")  # It takes a fifth of a second, which local files needn't.


def web_path(url: str, storage_options: Mapping[str, Any]) -> UPath:
    """A path that prints without the login and the query, and has the file's own suffix.

    Requests for it carry both. The query is sent exactly as it was given, since it may be signed.
    """
    parts = urlsplit(url)
    login, _, host = parts.netloc.rpartition("@")
    if "@" in url and not login and not _is_host(host):
        raise ValueError("write any /, ? or # in its password as %2F, %3F or %23")
    bare = parts._replace(netloc=host, path=parts.path or "/", query="", fragment="").geturl()
    query, headers = parts.query.replace(" ", "%20"), {**storage_options.get("headers", {})}
    if login:
        pair = unquote_to_bytes(login if ":" in login else f"{login}:")
        headers["Authorization"] = f"Basic {base64.b64encode(pair).decode()}"

    async def with_query(request: Any, send: Any) -> Any:
        url_type = type(request.url)
        if query and request.url == url_type(bare):  # Not after a redirect.
            request.url = url_type(f"{request.url}?{query}", encoded=True)
        response = await send(request)
        _require_success(response, request.url)
        return response

    client = {**storage_options.get("client_kwargs", {})}
    client["middlewares"] = (*client.get("middlewares", ()), with_query)
    return UPath(bare, **{**storage_options, "headers": headers, "client_kwargs": client})


def _is_host(text: str) -> bool:
    _, colon, port = text.rpartition("]")[2].partition(":")
    return not colon or port.isdecimal()


def _require_success(response: Any, url: Any) -> None:
    """aiohttp's own error would print the whole URL."""
    status = response.status
    is_plainly_absent = status == HTTPStatus.NOT_FOUND and not url.query_string
    if response.ok or is_plainly_absent or status == HTTPStatus.RANGE_NOT_SATISFIABLE:
        return
    response.release()
    reason = f"{url.host} answered {status} {response.reason}"
    if status < HTTPStatus.TOO_MANY_REQUESTS:
        raise DataError(reason)
    # fsspec tries again after these.
    request = aiohttp.RequestInfo(url.with_query(None), response.method, {})
    raise aiohttp.ClientResponseError(
        request, (), status=status, message=reason, headers=response.headers
    )
