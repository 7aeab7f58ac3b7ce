"""The application: its models, its routes, what every request passes, and how it stops."""

import asyncio
import os
import socket
import threading
import time
from collections.abc import AsyncIterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from http import HTTPStatus
from pathlib import Path

import joblib
import tensorflow as tf
from aiohttp import web
from aiohttp.typedefs import Handler

from rec_tag.errors import DataError, OptionError
from rec_tag.progress import logger
from rec_tag.server import access
from rec_tag.server.answers import RequestError
from rec_tag.server.batching import Batcher
from rec_tag.server.live import LiveVersion
from rec_tag.server.metrics import Metrics
from rec_tag.server.models import Load, ServedModel, Version
from rec_tag.server.openapi import description
from rec_tag.server.serving_routes import ServingRoutes
from rec_tag.server.site import Site
from rec_tag.server.site_routes import SiteRoutes
from rec_tag.store import Store

POLL_SECONDS = 1.0
IDLE_SECONDS = 30  # For a connection with no request, or with only a part of its headers.
FINISHING_SECONDS, EXIT_SECONDS = 5, 8
CLIENT_LEFT = 499  # As nginx logs it.


def create_app(
    paths: Mapping[str, Path],
    store: Store | None,
    token: str,
    max_request_bytes: int,
    max_wait: float,
) -> web.Application:
    """Load the models, and return an application that serves them and follows their folders.

    Args:
        paths: Each model's base path, or one of its versions, by the name that it has in URLs.
        store: With one there are the /api/ routes, and the click models follow it.
        token: Unless it is empty, every route but /health needs it.
        max_request_bytes: A larger request is refused with status 413.
        max_wait: A request that would wait more seconds for its turn is refused with status 503.

    Raises:
        StorageError: A path has no version that loads.
        OptionError: There is a store, and no click model.
    """
    server = _Server(paths, store, token, max_wait)
    app = web.Application(client_max_size=max_request_bytes, middlewares=[server.middleware])
    app.add_routes(server.routes())
    app.cleanup_ctx.append(server.following)
    return app


def run(app: web.Application, listener: socket.socket) -> None:
    """Serve until SIGINT or SIGTERM, then give the requests that have begun time to finish."""

    async def set_deadline(app: web.Application) -> None:
        # No thread can be stopped in a batch or a query, and all that was answered is on disk.
        deadline = threading.Timer(EXIT_SECONDS, os._exit, [0])
        deadline.daemon = True
        deadline.start()

    app.on_shutdown.append(set_deadline)
    web.run_app(
        app,
        sock=listener,
        print=None,
        access_log=None,
        backlog=socket.SOMAXCONN,
        handler_cancellation=True,
        keepalive_timeout=IDLE_SECONDS,
        shutdown_timeout=FINISHING_SECONDS,
    )


class _Server:
    def __init__(
        self, paths: Mapping[str, Path], store: Store | None, token: str, max_wait: float
    ) -> None:
        self.site, self.token = Site(store, max_wait) if store else None, token
        load: Load = self.site.load if self.site else Version
        self.models = {name: ServedModel(name, path, load) for name, path in paths.items()}
        if store and not any(
            isinstance(each.current, LiveVersion) for each in self.models.values()
        ):
            raise OptionError("--store is for click models, and none of these is one.")
        # A batch's matrix products use several cores by themselves.
        threads = max(joblib.cpu_count() // 4, 2)
        self.batchers = {name: Batcher(threads, max_wait) for name in paths}
        self.metrics = Metrics()
        for name in paths:
            self._add_gauges(name)

    def routes(self) -> list[web.RouteDef]:
        async def openapi(request: web.Request) -> web.Response:
            return web.json_response(description())

        async def no_store(request: web.Request) -> web.Response:
            raise RequestError("The /api/ routes need `serve --store`.", HTTPStatus.NOT_FOUND)

        of_site = [web.route("*", "/api/{path:.*}", no_store)]
        if self.site:
            of_site = SiteRoutes(self.site, self.models, self.batchers).routes()
        return [
            *ServingRoutes(self.models, self.batchers).routes(),
            *of_site,
            web.get("/health", self._health),
            web.get("/metrics", self.metrics.handle),
            web.get("/openapi.json", openapi),
        ]

    @web.middleware
    async def middleware(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        started, status = time.perf_counter(), 500
        try:
            response = await self._answer(request, handler)
            status = response.status
            return response
        except asyncio.CancelledError:
            status = CLIENT_LEFT
            raise
        finally:
            resource = request.match_info.route.resource
            route = resource.canonical if resource else "unknown"
            self.metrics.record(route, status, time.perf_counter() - started)

    async def following(self, app: web.Application) -> AsyncIterator[None]:
        """While the application runs, follow the models' folders and the store."""
        loops = [self._follow_folders()]
        if self.site:
            loops += [self.site.watch(), self.site.follow(self.models.values())]
        tasks = [*map(asyncio.create_task, loops)]
        yield
        for task in tasks:
            task.cancel()

    async def _answer(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        try:
            if self.token and request.path != "/health":
                access.require_token(request, self.token)
            elif self.site and not self.token:
                access.require_local_program(request)
            return await handler(request)
        except RequestError as error:
            return error.response()
        except (OptionError, DataError) as error:
            return RequestError(str(error)[:1000]).response()
        except tf.errors.OpError as error:
            status = HTTPStatus(400 if isinstance(error, tf.errors.InvalidArgumentError) else 500)
            return RequestError(error.message[-1000:], status).response()
        except web.HTTPClientError as error:
            message = f"Malformed request: {request.method} {request.path}"
            return RequestError(message, HTTPStatus(error.status)).response()

    async def _follow_folders(self) -> None:
        """While the store is away, a new version couldn't catch up, so the old one stays."""
        thread = ThreadPoolExecutor(1, "loader")
        while True:
            await asyncio.sleep(POLL_SECONDS)
            for model in self.models.values():
                if self.site and self.site.away and isinstance(model.current, LiveVersion):
                    continue
                try:
                    await asyncio.get_running_loop().run_in_executor(thread, model.update)
                except OSError as error:
                    logger.warning(f"Can't read {model.path}: {error.strerror or error}.")

    async def _health(self, request: web.Request) -> web.Response:
        versions = {name: model.current for name, model in self.models.items()}
        if not all(each.caught_up for each in versions.values() if isinstance(each, LiveVersion)):
            raise RequestError("A model hasn't caught up with the store.", HTTPStatus(503))
        store = {"store": "away" if self.site.away else "ok"} if self.site else {}
        numbers = {name: version.number for name, version in versions.items()}
        return web.json_response({"status": "ok", "models": numbers, **store})

    def _add_gauges(self, name: str) -> None:
        model, admission, gauge = (
            self.models[name],
            self.batchers[name].admission,
            self.metrics.gauge,
        )
        gauge(
            "model_version", "The version that is served.", lambda: model.current.number, model=name
        )
        gauge("queued_requests", "Those that wait or run.", lambda: admission.requests, model=name)
        if (site := self.site) and isinstance(model.current, LiveVersion):

            def behind() -> int:
                return max(site.head.position - getattr(model.current, "position", 0), 0)

            gauge("uncounted_events", "Stored, and not in the trends yet.", behind, model=name)
            gauge("store_up", "Whether the store answers.", lambda: not site.away)
