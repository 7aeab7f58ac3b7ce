"""The two commands that take a saved model to an answering TF Serving container."""

import json
import shlex
from pathlib import Path

# Older images lack some of the text ops.
IMAGE = "tensorflow/serving:2.20.0"

_TEXTS = {"instances": ["Why is my bread so dense?"]}
_TITLES = {"history": ["Rocket lands on the moon"], "candidates": ["A new telescope", "Pasta tips"]}
REQUESTS = {"click": {"instances": [_TITLES]}, "tagging": _TEXTS, "classification": _TEXTS}


def serving_commands(base: Path, name: str, task: str) -> list[str]:
    """The ports are bound to this machine alone, since Serving has no login."""
    source = f"source={base.resolve()}"
    if "," in source or '"' in source:  # Docker reads this option as a line of CSV.
        source = '"{}"'.format(source.replace('"', '""'))
    mount = f"type=bind,{source},target=/models/{name},readonly"
    ports = "-p 127.0.0.1:8500:8500 -p 127.0.0.1:8501:8501"
    request = shlex.quote(json.dumps(REQUESTS[task]))
    return [
        f"docker run -d --rm {ports} --mount {shlex.quote(mount)} -e MODEL_NAME={name} {IMAGE}",
        f"curl --retry 9 --retry-all-errors -d {request} "
        f"http://127.0.0.1:8501/v1/models/{name}:predict",
    ]
