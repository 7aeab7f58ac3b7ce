"""The work that `tf.distribute` workers share, on loopback and a core each: `TRAIN MODEL`."""

import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from typing import Any

import numpy as np

import rec_tag
from rec_tag.cli.quiet import quiet_tensorflow
from rec_tag.registry import parse_spec


def work(train: str, spec: str) -> dict[str, Any]:
    """Encoding and candidate search are all the calls of `Cluster.shared`, messages included."""
    from rec_tag.training.cluster import Cluster

    seconds, sums, shared = [], [], Cluster.shared

    def timed(*arguments: Any) -> Any:
        started, found = time.perf_counter(), shared(*arguments)
        seconds.append(time.perf_counter() - started)
        # Weighed by the row's number, so that rows in another order would show.
        sums.append(
            [
                float(np.arange(len(part)) @ abs(part).reshape(len(part), -1).sum(1, float))
                for part in found
            ]
        )
        return found

    Cluster.shared = timed
    (name, options), started = parse_spec(spec), time.perf_counter()
    model = rec_tag.fit(name, train, verbose=False, **options)
    return {
        "shared": sum(seconds),
        "all": time.perf_counter() - started,
        "checksum": sum(map(sum, sums)),
        "metrics": model.metrics,
    }


def run(count: int, arguments: list[str]) -> dict[str, Any]:
    """The chief's result. Each worker has an empty vector cache of its own."""
    listeners = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    hosts = [f"127.0.0.1:{listener.getsockname()[1]}" for listener in listeners]
    for listener in listeners:
        listener.close()
    with tempfile.TemporaryDirectory() as caches:
        workers = []
        for index, core in enumerate(sorted(os.sched_getaffinity(0))[:count]):
            config = {"cluster": {"worker": hosts}, "task": {"type": "worker", "index": index}}
            settings = {"TF_CONFIG": json.dumps(config), "REC_TAG_CACHE": f"{caches}/{index}"}
            command = ["taskset", "-c", str(core), sys.executable, "-m", __spec__.name, *arguments]
            workers.append(
                subprocess.Popen(command, env=os.environ | settings, stdout=subprocess.PIPE)
            )
        outputs = [worker.communicate()[0] for worker in workers]
    return json.loads(outputs[0].splitlines()[-1])


if __name__ == "__main__":
    quiet_tensorflow()
    if "TF_CONFIG" in os.environ:
        print(json.dumps(work(*sys.argv[1:])))
    else:
        print(json.dumps({"workers": [run(count, sys.argv[1:]) for count in (1, 2)]}))
