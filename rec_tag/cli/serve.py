"""Answer HTTP requests from saved models, and with a store run a live site."""

import argparse
import gc
import os
import socket
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from urllib.parse import quote

from rec_tag import server
from rec_tag import store as stores
from rec_tag.errors import OptionError
from rec_tag.export import versions
from rec_tag.progress import logger
from rec_tag.server.loopback import is_loopback

HOST, PORT, MAX_REQUEST_MB, MAX_WAIT = "127.0.0.1", 8501, 8, 0.3
TOKEN = "REC_TAG_TOKEN"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folders", metavar="DIR", nargs="+", help="a saved model, which is named after its folder")
    add("--port", type=int, metavar="N", help=f"0 takes any free port (default: {PORT})")
    add("--host", help=f"the address to listen on; {TOKEN} sets a token (default: {HOST})")
    add(
        "--store",
        metavar="PATH|URL",
        help="keep events and items in this SQLite file or postgresql://..., and list by user",
    )
    add(
        "--max-wait",
        type=float,
        metavar="SECONDS",
        help=f"refuse a request that would wait longer for its turn (default: {MAX_WAIT})",
    )
    add(
        "--max-request-mb",
        type=int,
        metavar="N",
        help=f"refuse a larger request (default: {MAX_REQUEST_MB})",
    )


def run(
    folders: Sequence[str],
    host: str = HOST,
    port: int = PORT,
    store: str | None = None,
    max_wait: float = MAX_WAIT,
    max_request_mb: int = MAX_REQUEST_MB,
) -> None:
    if max_request_mb < 1:
        raise OptionError(f"--max-request-mb can't be {max_request_mb}. It should be at least 1.")
    if not max_wait > 0:
        raise OptionError(f"--max-wait can't be {max_wait}. It should be above 0.")
    paths, token = _by_name(folders), os.environ.get(TOKEN, "").strip()
    if store is not None and not token and not is_loopback(host):
        raise OptionError(
            f"With --store, anyone who reaches {host} could read and change users' data. Set "
            f"{TOKEN} to a long random text, which clients send as `Authorization: Bearer TOKEN`."
        )
    with (
        _listen(host, port) as listener,
        nullcontext() if store is None else stores.Store(store, create=True) as opened,
    ):
        create_app = server.app.create_app
        # Freeing an old version takes a full collection, which needn't visit TensorFlow's own.
        gc.freeze()
        app = create_app(paths, opened, token, max_request_mb * 2**20, max_wait)
        address = f"[{host}]" if listener.family == socket.AF_INET6 else host
        for name in paths:
            url = f"http://{address}:{listener.getsockname()[1]}/v1/models/{quote(name)}"
            print(f"Serving {name} at {url}", flush=True)
        logger.info("New versions are picked up as they are saved. Press Ctrl-C to stop.")
        server.app.run(app, listener)


def _by_name(folders: Sequence[str]) -> dict[str, Path]:
    paths: dict[str, Path] = {}
    for path in (Path(folder).expanduser() for folder in folders):
        versions.resolve(path)  # A wrong path is reported before TensorFlow loads.
        if (name := versions.model_name(path)) in paths:
            raise OptionError(f"{paths[name]} and {path} would both be named {name}. Rename one.")
        paths[name] = path
    return paths


def _listen(host: str, port: int) -> socket.socket:
    if not host:  # The system would take that for every interface.
        raise OptionError(f"--host can't be empty. Give an address, such as {HOST}.")
    if not 0 <= port < 2**16:
        raise OptionError(f"--port can't be {port}. It should be from 0 to 65535.")
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family)
    except OSError as error:
        reason = (error.strerror or str(error)).partition(" (while")[0]
        raise OptionError(
            f"Can't listen on port {port} of {host}: {reason}. Choose another --port or --host."
        ) from error
