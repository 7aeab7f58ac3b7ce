"""The routes of TF Serving's REST API: predict, status and metadata."""

import asyncio
import re
import socket
from collections.abc import AsyncIterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from http import HTTPStatus
from pathlib import Path
from typing import Any

import joblib
import tensorflow as tf
from aiohttp import web
from google.protobuf.json_format import MessageToDict

from rec_tag.progress import logger
from rec_tag.server.batching import Batcher
from rec_tag.server.models import ServedModel, Version
from rec_tag.server.protocol import RequestError, read_request, write_answer

POLL_SECONDS = 1.0
_MODEL = r"(?i)/v1/models/(?P<name>[^/]+?)(?:/versions/(?P<version>[0-9]{1,18}))?"
_PREDICT, _DESCRIBE = (
    re.compile(f"{_MODEL}:predict"),
    re.compile(f"{_MODEL}(?P<metadata>/metadata)?"),
)


def create_app(paths: Mapping[str, Path], max_request_bytes: int) -> web.Application:
    """Load the models, and return an application that serves them and follows their folders.

    Args:
        paths: Each model's base path, or one of its versions, by the name that it has in URLs.
        max_request_bytes: A larger request is refused with status 413.

    Raises:
        StorageError: A path has no version that loads.
    """
    api = _Api({name: ServedModel(name, path) for name, path in paths.items()})
    app = web.Application(client_max_size=max_request_bytes)
    app.router.add_route("*", "/{path:.*}", api.handle)
    app.cleanup_ctx.append(api.following_folders)
    return app


def run(app: web.Application, listener: socket.socket) -> None:
    """Serve until SIGINT or SIGTERM, then finish the requests that have begun."""
    web.run_app(app, sock=listener, print=None, access_log=None)


class _Api:
    def __init__(self, models: Mapping[str, ServedModel]) -> None:
        self.models = models
        # A batch's matrix products use several cores by themselves.
        self.batcher = Batcher(threads=max(joblib.cpu_count() // 4, 2))

    async def handle(self, request: web.Request) -> web.Response:
        try:
            if request.method == "POST" and (target := _PREDICT.fullmatch(request.path)):
                return await self._predict(request, target)
            if request.method == "GET" and (target := _DESCRIBE.fullmatch(request.path)):
                describe = self._metadata if target["metadata"] else self._status
                return web.json_response(describe(target))
            status = HTTPStatus(400 if request.path.startswith("/v1/") else 404)
            raise RequestError(f"Malformed request: {request.method} {request.path}", status)
        except RequestError as error:
            return web.json_response({"error": str(error)}, status=error.status)

    async def following_folders(self, app: web.Application) -> AsyncIterator[None]:
        """While the application runs, load new versions on a thread of their own."""

        async def poll() -> None:
            while True:
                await asyncio.sleep(POLL_SECONDS)
                for model in self.models.values():
                    try:
                        await asyncio.get_running_loop().run_in_executor(thread, model.update)
                    except OSError as error:
                        logger.warning(f"Can't read {model.path}: {error.strerror or error}.")

        with ThreadPoolExecutor(1, "loader") as thread:
            polling = asyncio.create_task(poll())
            yield
            polling.cancel()

    async def _predict(self, request: web.Request, target: re.Match[str]) -> web.Response:
        body = await _body(request)
        version = self._version(target)
        asked = read_request(body, version.signatures, version.joined_input)
        try:
            outputs = await self.batcher.run(version, asked.signature, asked.inputs)
        except tf.errors.OpError as error:
            status = HTTPStatus(400 if isinstance(error, tf.errors.InvalidArgumentError) else 500)
            raise RequestError(error.message[-1000:], status) from None
        return web.json_response(text=write_answer(outputs, asked.in_rows))

    def _status(self, target: re.Match[str]) -> dict[str, Any]:
        name, states = target["name"], {}
        if model := self.models.get(name):
            states = {
                n: ("END", "UNKNOWN", failure.reason) for n, failure in model.failures.items()
            }
            states[model.current.number] = ("AVAILABLE", "OK", "")
        if target["version"]:
            states = {n: state for n, state in states.items() if n == int(target["version"])}
        if not states:
            what = f"version {target['version']}" if target["version"] else "any versions"
            raise RequestError(f"Could not find {what} of model {name}", HTTPStatus.NOT_FOUND)
        return {
            "model_version_status": [
                {
                    "version": str(number),
                    "state": state,
                    "status": {"error_code": code, "error_message": message},
                }
                for number, (state, code, message) in states.items()
            ]
        }

    def _metadata(self, target: re.Match[str]) -> dict[str, Any]:
        version = self._version(target)
        signatures = {
            name: MessageToDict(
                signature,
                always_print_fields_with_no_presence=True,
                preserving_proto_field_name=True,
            )
            for name, signature in version.signatures.items()
        }
        spec = {"name": target["name"], "signature_name": "", "version": str(version.number)}
        return {"model_spec": spec, "metadata": {"signature_def": {"signature_def": signatures}}}

    def _version(self, target: re.Match[str]) -> Version:
        name, number = target["name"], target["version"]
        if name in self.models:
            version = self.models[name].current
            if number is None or int(number) == version.number:
                return version
        wanted = f"Latest({name})" if number is None else f"Specific({name}, {number})"
        raise RequestError(f"Servable not found for request: {wanted}", HTTPStatus.NOT_FOUND)


async def _body(request: web.Request) -> bytes:
    try:
        return await request.read()
    except web.HTTPRequestEntityTooLarge:
        raise RequestError(
            f"The request is larger than {request.client_max_size / 2**20:g} MB. Send fewer rows, "
            "or raise --max-request-mb.",
            HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
        ) from None
    except web.RequestPayloadError:
        raise RequestError("The request's body can't be decoded as its headers say.") from None
