"""Annif's ensemble of MLLM, Omikuji and fastText, with the tags' names as its vocabulary."""

import json
import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from common import CORES, main
from tagged_text import TOP, padded, read

PROJECTS = Path(__file__).with_name("annif.toml")
MLLM_ROWS = 5000  # It learns only how far to trust a match, so Annif advises a few thousand.


def train(data: Path, model: Path) -> None:
    os.environ.update(ANNIF_DATADIR=str(model), NLTK_DATA=str(model))
    from nltk.tokenize import punkt

    (texts, tags), names = read(data), json.loads(data.with_name("names.json").read_bytes())
    # In place of NLTK's download, its sentence splitter is trained on these texts.
    splitter = punkt.PunktTrainer("\n\n".join(texts[:MLLM_ROWS])).get_params()
    (model / "tokenizers/punkt_tab").mkdir(parents=True)
    punkt.save_punkt_params(splitter, str(model / "tokenizers/punkt_tab/english"))
    vocabulary, corpus = model.with_name("vocabulary.tsv"), model.with_name("corpus.tsv")
    vocabulary.write_text("".join(f"<tag:{n}>\t{name}\n" for n, name in enumerate(names)), "utf-8")
    with corpus.open("w", encoding="utf-8") as file:
        for text, row in zip(texts, tags, strict=True):
            print(" ".join(text.split()), " ".join(f"<tag:{n}>" for n in row), sep="\t", file=file)

    def annif(*arguments: str | Path) -> None:
        command = [Path(sys.executable).with_name("annif"), *arguments, "--projects", PROJECTS]
        subprocess.run(command, check=True)

    annif("load-vocab", "tags", vocabulary, "--language=en")
    annif("train", "mllm", corpus, f"--jobs={CORES}", f"--docs-limit={MLLM_ROWS}")
    for member in ("bonsai", "fasttext"):
        annif("train", member, corpus, f"--jobs={CORES}")


def load(model: Path) -> Callable:
    os.environ["NLTK_DATA"] = str(model)
    from annif.corpus import Document, DocumentList
    from annif.registry import AnnifRegistry

    project = AnnifRegistry(str(PROJECTS), str(model), init_projects=True).get_project("ensemble")

    def predict(data: Path) -> tuple:
        found = project.suggest_corpus(DocumentList([Document(text) for text in read(data)[0]]))
        uris = [
            [project.subjects[each.subject_id].uri for each in row] for row in found.filter(TOP)
        ]
        return len(uris), padded([[int(uri.removeprefix("tag:")) for uri in row] for row in uris])

    return predict


main("annif", train, load)
