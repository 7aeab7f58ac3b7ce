"""The commands that training prints: one starts a server on the model, and one sends a request."""

import json
import re
import shlex
from pathlib import Path
from urllib.parse import quote

from rec_tag.export import versions

IMAGE = "tensorflow/serving:2.20.0"

_TEXTS = {"instances": ["Why is my bread so dense?"]}
# A new user's list, which a model with no titles can give too.
_CLICKS = {"signature_name": "recommend_joined", "instances": [""]}
REQUESTS = {"click": _CLICKS, "tagging": _TEXTS, "classification": _TEXTS}


def local_commands(base: Path, task: str) -> list[str]:
    """For `rec-tag serve`, which names a model after its folder."""
    return [f"rec-tag serve {shlex.quote(str(base))}", _curl(versions.model_name(base), task)]


def serving_commands(base: Path, name: str, task: str) -> list[str]:
    """For TF Serving in Docker. Its ports are bound to this machine, since it has no login."""
    # The image's start script doesn't quote the name.
    name = re.sub(r"[^A-Za-z0-9_.-]", "_", name)
    source = f"source={base.resolve()}"
    if "," in source or '"' in source:  # Docker reads this option as a line of CSV.
        source = '"{}"'.format(source.replace('"', '""'))
    mount = f"type=bind,{source},target=/models/{name},readonly"
    ports = "-p 127.0.0.1:8500:8500 -p 127.0.0.1:8501:8501"
    return [
        f"docker run -d --rm {ports} --mount {shlex.quote(mount)} -e MODEL_NAME={name} {IMAGE}",
        _curl(name, task),
    ]


def _curl(name: str, task: str) -> str:
    return (
        f"curl --retry 9 --retry-all-errors -d {shlex.quote(json.dumps(REQUESTS[task]))} "
        f"http://127.0.0.1:8501/v1/models/{quote(name)}:predict"
    )
