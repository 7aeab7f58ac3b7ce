"""What all routes share: reading a body, errors, and the header that names the version."""

import asyncio
from http import HTTPStatus

from aiohttp import web

VERSION_HEADER = "X-Model-Version"
LAST_TIME = 1e11  # The year 5138 in seconds, and 1973 in milliseconds.
IN_MILLISECONDS = "looks like milliseconds. Give seconds since 1970"
UPLOAD_SECONDS, UPLOAD_BYTES_PER_SECOND = 10, 50_000


class RequestError(Exception):
    """A request that gets `{"error": message}` for an answer."""

    def __init__(self, message: str, status: HTTPStatus = HTTPStatus.BAD_REQUEST) -> None:
        super().__init__(message)
        self.status = status

    def response(self) -> web.Response:
        response = web.json_response({"error": str(self)}, status=self.status)
        if self.status == HTTPStatus.SERVICE_UNAVAILABLE:
            response.headers["Retry-After"] = "1"
        if self.status == HTTPStatus.UNAUTHORIZED:
            response.headers["WWW-Authenticate"] = "Bearer"
        if self.status == HTTPStatus.REQUEST_TIMEOUT:
            response.force_close()
        return response


async def read_body(request: web.Request) -> bytes:
    """An upload may neither pause for UPLOAD_SECONDS, nor fall that far behind the least rate."""
    body, clock = bytearray(), asyncio.get_running_loop().time
    deadline = clock() + UPLOAD_SECONDS
    try:
        async with asyncio.timeout_at(deadline) as timeout:
            async for chunk in request.content.iter_any():
                body += chunk
                if len(body) > request.client_max_size:
                    raise RequestError(
                        f"The request is larger than {request.client_max_size / 2**20:g} MB. Send "
                        "fewer rows, or raise --max-request-mb.",
                        HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
                    )
                earned = deadline + len(body) / UPLOAD_BYTES_PER_SECOND
                timeout.reschedule(min(earned, clock() + UPLOAD_SECONDS))
    except TimeoutError:
        raise RequestError(
            "The request's body came too slowly.", HTTPStatus.REQUEST_TIMEOUT
        ) from None
    except web.RequestPayloadError:
        raise RequestError("The request's body can't be decoded as its headers say.") from None
    return bytes(body)
