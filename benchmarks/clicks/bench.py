"""The kinds of run for click models, beside those in `benchmarks/bench.py`."""

import argparse
import json
import shutil
import sys
from pathlib import Path

from benchmarks.bench import Bench
from benchmarks.clicks import sets
from benchmarks.process import measure, megabytes
from benchmarks.results import Result
from rec_tag.encoders import hub
from rec_tag.encoders.defaults import MINI_LM


class TaskBench(Bench):
    package = __package__
    variants, generators = sets.VARIANTS, sets.GENERATORS

    def files(self, name: str) -> tuple[Path, Path]:
        """The second file of `clicks/SET` is the whole log, with the training events."""
        if name.startswith("clicks/"):
            source = self.data / name
            return source / "train", sets.whole_log(source, self.work / "sets" / name)
        return super().files(name)

    def replay(self, train: Path, log: Path, folder: Path, *arguments: str) -> Result:
        """One of our models, trained once and scored by its own `evaluate` in one or two ways.

        `--refresh-every` gives the result `refreshed`, and `--items-only` gives `items_only`, for
        which no new event is counted. The other arguments go to the training command.
        """
        parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
        parser.add_argument("--refresh-every")
        parser.add_argument("--items-only", action="store_true")
        ways, training = parser.parse_known_args(arguments)
        seconds, gigabytes, _ = self._train_ours(train, folder, *training)
        result = {"seconds": seconds, "gigabytes": gigabytes, "size": megabytes(folder)}
        if ways.refresh_every:
            result["refreshed"] = self._module(
                "scoring", "evaluated", folder, log, ways.refresh_every
            )
        if ways.items_only:
            result["items_only"] = self._module("scoring", "evaluated", folder, log)
        return result

    def shallow(self, train: Path, log: Path, folder: Path, *arguments: str) -> Result:
        """Training with only MiniLM's first layer: vectors as large, in a sixth of the time."""
        encoder = self.work / "encoders" / "shallow"
        shutil.copytree(hub.locate(MINI_LM), encoder, dirs_exist_ok=True)
        config = json.loads((encoder / hub.CONFIG).read_bytes()) | {"num_hidden_layers": 1}
        (encoder / hub.CONFIG).write_text(json.dumps(config), "utf-8")
        return self.replay(train, log, folder, *arguments, "--encoder", str(encoder))

    def calls(self, train: Path, log: Path, folder: Path, *arguments: str) -> Result:
        """The speed of the model that the `replay` row with the same arguments has saved."""
        return self._module("calls", folder, log)

    def tune_peer(self, train: Path, log: Path, folder: Path, name: str, *grid: str) -> Result:
        """A grid search on the end of the training data. `peer_replay.py` explains the settings."""
        return self._peer_step(name, "tune", train, log, *grid)

    def replay_peer(
        self, train: Path, log: Path, folder: Path, name: str, *settings: str
    ) -> Result:
        """A peer, scored by `replay.py`. The peer `baseline` has no model, only a fallback."""
        return self._peer_step(name, "score", train, log, *settings)

    def time_peer(self, train: Path, log: Path, folder: Path, name: str, *settings: str) -> Result:
        """One fit, from which the page estimates the CPU time of a peer that ran on a GPU."""
        return self._peer_step(name, "time_fit", train, log, *settings)

    def _peer_step(self, name: str, *arguments: str | Path) -> Result:
        if name == "baseline":
            finished = measure(sys.executable, "-m", f"{self.package}.peer_replay", *arguments)
        else:
            module = f"benchmarks.peers.{name}_peer"
            finished = measure(self._environment(name), "-m", module, *arguments)
        return finished.result | {"gigabytes": finished.gigabytes}
