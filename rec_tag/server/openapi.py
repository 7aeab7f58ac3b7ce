"""The OpenAPI description of the routes. `docs/openapi.json` is a copy of it."""

from functools import cache
from typing import Any, Literal, NotRequired, TypedDict

from pydantic import TypeAdapter

from rec_tag.server import bodies
from rec_tag.server.answers import VERSION_HEADER


class Error(TypedDict):
    error: str


class Listed(TypedDict):
    item: str
    score: float
    title: str | None


class Recommendations(TypedDict):
    """`history` is how many events were used. `warnings` says if the store was away."""

    items: list[Listed]
    model: str
    version: int
    history: int
    warnings: NotRequired[list[str]]


class Stored(TypedDict):
    stored: int
    duplicates: NotRequired[int]


class Deleted(TypedDict):
    deleted: int


class Health(TypedDict):
    status: Literal["ok"]
    models: dict[str, int]
    store: NotRequired[Literal["ok", "away"]]


class Predict(TypedDict, total=False):
    """As in TF Serving: rows as `instances`, or columns as `inputs`."""

    signature_name: str
    instances: list[Any]
    inputs: Any


class Predictions(TypedDict, total=False):
    predictions: list[Any]
    outputs: Any


class Status(TypedDict):
    model_version_status: list[dict[str, Any]]


class Metadata(TypedDict):
    model_spec: dict[str, str]
    metadata: dict[str, Any]


_MODEL = "/v1/models/{name}", "/v1/models/{name}/versions/{version}"
# Each route's method, path, summary, body and answer. An answer of None is text.
_ROUTES: list[tuple[str, str, str, TypeAdapter | None, Any]] = [
    ("post", "/api/events", "Store events", bodies.EVENTS, Stored),
    ("post", "/api/items", "Add or change items", bodies.ITEMS, Stored),
    ("post", "/api/recommend", "List items for a user", bodies.RECOMMEND, Recommendations),
    ("post", "/api/similar", "List items that are like one", bodies.SIMILAR, Recommendations),
    ("delete", "/api/users/{user}", "Delete a user's events", None, Deleted),
    ("get", "/health", "Whether the server is ready", None, Health),
    ("get", "/metrics", "Metrics for Prometheus", None, None),
    ("get", "/openapi.json", "This description", None, dict[str, Any]),
    *(
        route
        for model in _MODEL
        for route in (
            ("post", f"{model}:predict", "Call a signature", TypeAdapter(Predict), Predictions),
            ("get", model, "The state of a model's versions", None, Status),
            ("get", f"{model}/metadata", "A model's signatures", None, Metadata),
        )
    ),
]
_ERRORS = {
    "400": "The request is malformed. Nothing of it was stored.",
    "401": "The token is missing or wrong.",
    "403": "A web page asked, or the host is not a loopback name.",
    "404": "There is no such model, version or item, or the server has no store.",
    "408": "The body came too slowly.",
    "413": "The body is too large.",
    "503": "The server is busy, or the store is away. Ask again after Retry-After seconds.",
}


@cache
def description() -> dict[str, Any]:
    schemas: dict[str, Any] = {}

    def content(shape: TypeAdapter) -> dict[str, Any]:
        schema = shape.json_schema(ref_template="#/components/schemas/{model}")
        schemas.update(schema.pop("$defs", {}))
        return {"application/json": {"schema": schema}}

    paths: dict[str, Any] = {}
    for method, path, summary, body, answer in _ROUTES:
        text = {"text/plain": {"schema": {"type": "string"}}}
        success = {
            "description": "Done.",
            "content": content(TypeAdapter(answer)) if answer else text,
        }
        if path.startswith("/v1/") or answer is Recommendations:
            success["headers"] = {VERSION_HEADER: {"schema": {"type": "integer"}}}
        errors = {status: {"$ref": f"#/components/responses/{status}"} for status in _ERRORS}
        operation = {
            "summary": summary,
            "parameters": [
                {"name": name, "in": "path", "required": True, "schema": {"type": "string"}}
                for name in ("name", "version", "user")
                if f"{{{name}}}" in path
            ],
            "responses": {"200": success, **errors},
        }
        if body:
            operation["requestBody"] = {"required": True, "content": content(body)}
        paths[path] = {method: operation}
    error = content(TypeAdapter(Error))
    return {
        "openapi": "3.1.0",
        "info": {"title": "rec-tag serve", "version": "1"},
        "security": [{}, {"token": []}],
        "paths": paths,
        "components": {
            "schemas": schemas,
            "responses": {
                status: {"description": text, "content": error} for status, text in _ERRORS.items()
            },
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }
