"""The kinds of run that the tasks share. Each task's `bench.py` adds its own."""

import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import ClassVar

from benchmarks.process import Finished, measure, megabytes
from benchmarks.results import HERE, Result
from benchmarks.sets import Sets

PYTHON = (sys.executable, "-m")


class Bench(Sets):
    """A row `SET KIND ARGUMENTS` calls the method named KIND, which returns what it measured.

    The method gets the training and test files, a folder for the model, and the arguments.
    """

    package: ClassVar[str]  # The task's package, which holds its `scoring` and its scripts.

    def run(self, row: str) -> Result:
        name, kind, *arguments = row.split()
        folder = self.work / "models" / re.sub(r"\W+", "-", " ".join([name, *arguments]))
        return getattr(self, kind)(*self.files(name), folder, *arguments)

    def train(self, train: Path, test: Path, folder: Path, *arguments: str) -> Result:
        """One of our models, from the raw file to a checked SavedModel."""
        seconds, gigabytes, _ = self._train_ours(train, folder, *arguments)
        scored = self._module("scoring", "ours", folder, test)
        return {"seconds": seconds, "gigabytes": gigabytes, "size": megabytes(folder), **scored}

    def peer(self, train: Path, test: Path, folder: Path, name: str, *arguments: str) -> Result:
        """The script `peers/NAME_peer.py`. Converting its input files is not timed."""
        run, inputs = self._prepare_peer(train, test, folder, name)
        seconds, gigabytes, _ = run("train", inputs[0], folder, *arguments)
        scored = run("predict", inputs[1], folder).result
        scored |= self._module("scoring", "peer", folder, train, test)
        size = megabytes(folder / "model")
        return {"seconds": seconds, "gigabytes": gigabytes, "size": size, **scored}

    def tune(self, train: Path, test: Path, folder: Path, spec: str, time: str) -> Result:
        """`rec_tag.tune`, and the model that it gives on the test file."""
        return measure(*PYTHON, "benchmarks.tuning", train, test, spec, time).result

    def compare(self, train: Path, test: Path, folder: Path, *arguments: str) -> Result:
        """`rec-tag compare`."""
        return self._compare(*arguments, "--data", train, "--test", test)

    def script(self, train: Path, test: Path, folder: Path, name: str) -> Result:
        """A module of the task's package, which is given the test file."""
        return self._module(name, test)

    def _compare(self, *arguments: str | Path) -> Result:
        command = Path(sys.executable).with_name("rec-tag")
        return {"table": measure(command, "compare", *arguments, "--json").result}

    def _module(self, name: str, *arguments: str | Path) -> Result:
        return measure(*PYTHON, f"{self.package}.{name}", *arguments).result

    def _train_ours(self, train: Path, folder: Path, *arguments: str) -> Finished:
        shutil.rmtree(folder, ignore_errors=True)
        options = (*arguments, "--data", train, "--out", folder, "--json")
        return measure(*PYTHON, "rec_tag.train", *options)

    def _peer_inputs(self, train: Path, test: Path, folder: Path) -> Sequence[Path]:
        """The training and test files in the format that the task's peers read."""
        return train, test

    def _prepare_peer(
        self, train: Path, test: Path, folder: Path, name: str
    ) -> tuple[Callable[..., Finished], Sequence[Path]]:
        """A function that runs the peer's script, and the peer's input files."""
        shutil.rmtree(folder, ignore_errors=True)
        (folder / "model").mkdir(parents=True)
        run = partial(measure, self._environment(name), HERE / "peers" / f"{name}_peer.py")
        return run, self._peer_inputs(train, test, folder)

    def _environment(self, peer: str) -> Path:
        """Each line of a peer's .txt file is one `pip install`."""
        folder = self.work / "environments" / peer
        if not (folder / "ready").exists():
            subprocess.run([*PYTHON, "venv", "--clear", folder], check=True)
            for line in (HERE / "peers" / f"{peer}.txt").read_text("utf-8").splitlines():
                subprocess.run([folder / "bin/pip", "install", "-q", *line.split()], check=True)
            (folder / "ready").touch()
        return folder / "bin/python"
