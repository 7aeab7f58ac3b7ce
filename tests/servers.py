"""`rec-tag serve` as a process of its own, on a free port of 127.0.0.1."""

import json
import os
import re
import subprocess
import sys
import time
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path

import jsonschema

COMMAND = [sys.executable, "-c", "from rec_tag.cli.main import main; raise SystemExit(main())"]
OPENAPI = Path(__file__).parents[1] / "docs/openapi.json"


class Server:
    """Calling it sends a request, and holds the exchange to the OpenAPI file."""

    def __init__(self, process, token):
        self.process, self.headers = process, {"Authorization": f"Bearer {token}"} if token else {}
        self.port = int(re.search(r"http://127\.0\.0\.1:(\d+)/", process.stdout.readline())[1])
        self.description = json.loads(OPENAPI.read_text())

    def __call__(self, path, body=None, method=None, headers=None):
        """The status and the answer. `response` keeps the headers."""
        method = method or ("GET" if body is None else "POST")
        sent = body if isinstance(body, bytes | None) else json.dumps(body)
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=60)) as connection:
            connection.request(method, path, sent, self.headers | (headers or {}))
            self.response = response = connection.getresponse()
            answer = response.read().decode()
        if response.headers.get_content_type() == "application/json":
            answer = json.loads(answer)
        for template, operations in self.description["paths"].items():
            pattern = re.sub(r"\{\w+\}", "[^/:]+", template)
            if re.fullmatch(pattern, path) and (operation := operations.get(method.lower())):
                self._check(operation, body, response, answer)
        return response.status, answer

    def _check(self, operation, body, response, answer):
        components = self.description["components"]
        described = operation["responses"][str(response.status)]
        if "$ref" in described:
            described = components["responses"][described["$ref"].rpartition("/")[2]]
        assert all(name in response.headers for name in described.get("headers", ()))
        checks = [(answer, described["content"][response.headers.get_content_type()])]
        if response.status == 200 and not isinstance(body, bytes | None):
            checks.append((body, operation["requestBody"]["content"]["application/json"]))
        for document, media in checks:
            schema = {**media["schema"], "components": components}
            jsonschema.Draft202012Validator(schema).validate(document)


@contextmanager
def served(*arguments, token=""):
    """A test machine may stall, so no request is shed."""
    command = [*COMMAND, "serve", *arguments, "--port=0", "--max-wait=600"]
    environment = os.environ | {"REC_TAG_TOKEN": token}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as process:
        try:
            yield Server(process, token)
        finally:
            process.terminate()


def eventually(find):
    """The first result that isn't false."""
    for _ in range(600):
        if found := find():
            return found
        time.sleep(0.2)
    raise AssertionError("It never came about.")
