"""The routes of TF Serving's REST API: predict, status and metadata."""

import re
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from aiohttp import web
from google.protobuf.json_format import MessageToDict

from rec_tag.server.answers import VERSION_HEADER, RequestError, read_body
from rec_tag.server.batching import Batcher
from rec_tag.server.models import ServedModel, Version
from rec_tag.server.protocol import read_request, write_answer

_MODEL = r"(?i)/v1/models/(?P<name>[^/]+?)(?:/versions/(?P<version>[0-9]{1,18}))?"
_PREDICT, _DESCRIBE = (
    re.compile(f"{_MODEL}:predict"),
    re.compile(f"{_MODEL}(?P<metadata>/metadata)?"),
)


class ServingRoutes:
    def __init__(self, models: Mapping[str, ServedModel], batchers: Mapping[str, Batcher]) -> None:
        self.models, self.batchers = models, batchers

    def routes(self) -> list[web.RouteDef]:
        return [web.route("*", "/v1/{path:.*}", self._handle)]

    async def _handle(self, request: web.Request) -> web.Response:
        if request.method == "POST" and (target := _PREDICT.fullmatch(request.path)):
            return await self._predict(request, target)
        if request.method == "GET" and (target := _DESCRIBE.fullmatch(request.path)):
            answer = (self._metadata if target["metadata"] else self._status)(target)
            number = self.models[target["name"]].current.number
            return web.json_response(answer, headers={VERSION_HEADER: str(number)})
        raise RequestError(f"Malformed request: {request.method} {request.path}")

    async def _predict(self, request: web.Request, target: re.Match[str]) -> web.Response:
        body = await read_body(request)
        version = self._version(target)
        batcher = self.batchers[target["name"]]
        with batcher.admission.admitted():
            asked = read_request(body, version.signatures, version.joined_input)
            outputs = await batcher.run(version, asked.signature, asked.inputs)
        answer = write_answer(outputs, asked.in_rows)
        return web.json_response(text=answer, headers={VERSION_HEADER: str(version.number)})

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
