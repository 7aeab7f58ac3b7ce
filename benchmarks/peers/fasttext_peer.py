"""fastText, with its autotune on a tenth of the training rows for a given number of seconds."""

import random
import re
from collections.abc import Callable
from pathlib import Path

import fasttext
from common import CORES, TOP, main, padded, read


def plain(text: str) -> str:
    """As in its tutorial: lower case, and spaces around punctuation."""
    return " ".join(re.findall(r"\w+|\S", text.lower()))


def train(data: Path, model: Path, seconds: str) -> None:
    lines = [
        " ".join([*(f"__label__{tag}" for tag in tags), plain(text)]) + "\n"
        for text, tags in zip(*read(data), strict=True)
    ]
    random.Random(0).shuffle(lines)
    held, learned = model.with_name("held.txt"), model.with_name("learned.txt")
    held.write_text("".join(lines[: len(lines) // 10]), "utf-8")
    learned.write_text("".join(lines[len(lines) // 10 :]), "utf-8")
    tuning = {"autotuneValidationFile": str(held), "autotuneDuration": int(seconds)}
    trained = fasttext.train_supervised(str(learned), thread=CORES, verbose=0, **tuning)
    trained.save_model(str(model / "model.bin"))


def load(model: Path) -> Callable:
    trained = fasttext.load_model(str(model / "model.bin"))

    def predict(data: Path) -> tuple:
        rows, _ = trained.predict(list(map(plain, read(data)[0])), TOP)
        return len(rows), padded([[int(n.removeprefix("__label__")) for n in row] for row in rows])

    return predict


main("fasttext-numpy2", train, load)
