"""fastText, with its autotune for a given number of seconds, or `tutorial` for fixed settings."""

import random
import re
from collections.abc import Callable
from pathlib import Path

import fasttext
from common import CORES, main
from tagged_text import TOP, padded, read

TUTORIAL = {"loss": "ova", "lr": 0.5, "epoch": 50, "wordNgrams": 2, "bucket": 200_000, "dim": 50}


def plain(text: str) -> str:
    """As in its tutorial: lower case, and spaces around punctuation."""
    return " ".join(re.findall(r"\w+|\S", text.lower()))


def train(data: Path, model: Path, seconds: str) -> None:
    lines = [
        " ".join([*(f"__label__{tag}" for tag in tags), plain(text)]) + "\n"
        for text, tags in zip(*read(data), strict=True)
    ]
    random.Random(0).shuffle(lines)
    validation, training = model.with_name("validation.txt"), model.with_name("training.txt")
    settings, first = TUTORIAL, 0
    if seconds != "tutorial":
        settings = {"autotuneValidationFile": str(validation), "autotuneDuration": int(seconds)}
        first = len(lines) // 10
    validation.write_text("".join(lines[:first]), "utf-8")
    training.write_text("".join(lines[first:]), "utf-8")
    trained = fasttext.train_supervised(str(training), thread=CORES, verbose=0, **settings)
    trained.save_model(str(model / "model.bin"))


def load(model: Path) -> Callable:
    trained = fasttext.load_model(str(model / "model.bin"))

    def predict(data: Path) -> tuple:
        rows, _ = trained.predict(list(map(plain, read(data)[0])), TOP)
        return len(rows), padded([[int(n.removeprefix("__label__")) for n in row] for row in rows])

    return predict


main("fasttext-numpy2", train, load)
