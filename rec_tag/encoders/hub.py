"""Finding a pretrained encoder on disk or on the Hugging Face hub, and reading its files."""

from __future__ import annotations

import hashlib
import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
from huggingface_hub import HfApi, snapshot_download
from huggingface_hub import errors as hub_errors
from safetensors import SafetensorError
from safetensors.numpy import load_file

from rec_tag.data.io.hub_timeout import limit_hub_timeout
from rec_tag.encoders.origin import CARD
from rec_tag.encoders.refusals import patiently
from rec_tag.errors import OptionError
from rec_tag.progress import logger

ARCHITECTURES = ("bert", "distilbert", "mpnet", "roberta", "xlm-roberta")
CONFIG, MODULES = "config.json", "modules.json"
WEIGHTS, SHARDS = "model.safetensors", "model.safetensors.index.json"
SENTENCE_PIECES = "sentencepiece.bpe.model"
VOCABULARIES = ("tokenizer.json", "vocab.txt", "vocab.json", SENTENCE_PIECES)
_SETTINGS = ["*.json", "*vocab.txt", "*merges.txt", "*.model"]
_FILES = [*_SETTINGS, "*model.safetensors", "*model-*-of-*.safetensors"]
_OTHER_RUNTIMES = ["onnx/*", "openvino/*", "coreml/*"]
_NO_PICKLES = (
    "Pickled weights, such as pytorch_model.bin, can run code and are never read: convert them to "
    "safetensors, or choose another model."
)


def locate(name: str) -> Path:
    """The folder of `NAME`, `NAME@REVISION` or a path. It is downloaded only if it isn't here."""
    folder = Path(name).expanduser()
    if not (name and folder.is_dir()):
        folder = _from_hub(name)
    if (transformer_folder(folder) / CONFIG).is_file():
        _require_architecture(transformer_folder(folder))
    if missing := _missing(folder):
        advice = _NO_PICKLES if WEIGHTS in missing else "Choose a model that has these files."
        raise OptionError(f"The encoder {name} has no {' and no '.join(missing)}. {advice}")
    return folder.resolve()


def transformer_folder(folder: Path) -> Path:
    """sentence-transformers may keep the transformer in a subfolder."""
    modules = read_json(folder / MODULES)
    return folder / modules[0]["path"] if modules else folder


def read_json(path: Path) -> Any:
    """A file that is absent reads as an empty object."""
    try:
        return json.loads(path.read_bytes()) if path.is_file() else {}
    except ValueError as error:
        raise OptionError(f"{path} is damaged ({error}). Fetch it again.") from error


def read_original_config(folder: Path) -> Any:
    """transformers' config, which has each architecture's defaults."""
    settings = {"model_type": "bert"} | read_json(folder / CONFIG)  # The first BERTs name none.
    with _reading(folder / CONFIG) as transformers:
        return transformers.AutoConfig.for_model(**settings)


def read_original_tokenizer(folder: Path) -> Any:
    """transformers' tokenizer. No code from the folder is run."""
    config = read_original_config(folder)
    path = next((folder / name for name in VOCABULARIES if (folder / name).is_file()), folder)
    with _reading(path) as transformers:
        # This file alone says nothing of special tokens, and XLM-R's are the only ones in use.
        kind = "XLMRobertaTokenizer" if path.name == SENTENCE_PIECES else "AutoTokenizer"
        tokenizer = getattr(transformers, kind).from_pretrained(
            folder, config=config, trust_remote_code=False
        )
        tokenizer("a ☃")  # A vocabulary with no unknown token fails only now.
    if len(tokenizer) <= len(tokenizer.all_special_ids):
        raise OptionError(
            f"{path} is not the file of a {type(tokenizer).__name__}. Take all the files from one "
            "model."
        )
    return tokenizer


def read_weights(folder: Path) -> dict[str, np.ndarray]:
    """All the tensors of one file or of its shards, as float32."""
    weights: dict[str, np.ndarray] = {}
    for path in _weight_files(folder):
        if not path.is_file():
            raise OptionError(f"{folder} has no {path.name}. {_NO_PICKLES}")
        try:
            weights |= load_file(path)
        except SafetensorError as error:
            raise OptionError(f"{path} is damaged ({error}). Fetch it again.") from error
    return {name: values.astype(np.float32, copy=False) for name, values in weights.items()}


def stamp(folder: Path) -> tuple[tuple[int, int, int], ...]:
    """Changes when a file does, and costs no reading."""
    stats = [path.stat() for path in _present(folder)]
    return tuple((stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for stat in stats)


def content_hash(folder: Path) -> str:
    whole = hashlib.sha256()
    for path in _present(folder):
        with path.open("rb") as file:
            whole.update(hashlib.file_digest(file, "sha256").digest())
    return whole.hexdigest()


def _present(folder: Path) -> list[Path]:
    folders = {folder, *(folder / module["path"] for module in read_json(folder / MODULES))}
    folders.add(folder / "1_Pooling")
    return sorted({path for each in folders for pattern in _FILES for path in each.glob(pattern)})


def _weight_files(folder: Path) -> list[Path]:
    if (folder / WEIGHTS).is_file() or not (folder / SHARDS).is_file():
        return [folder / WEIGHTS]
    return [folder / name for name in sorted({*read_json(folder / SHARDS)["weight_map"].values()})]


def _missing(folder: Path) -> list[str]:
    inner = transformer_folder(folder)
    missing = [path.name for path in (inner / CONFIG, *_weight_files(inner)) if not path.is_file()]
    if not any((inner / name).is_file() for name in VOCABULARIES):
        missing.append(" or ".join(VOCABULARIES))
    return missing


def _require_architecture(folder: Path) -> None:
    if (kind := read_json(folder / CONFIG).get("model_type", "bert")) not in ARCHITECTURES:
        raise OptionError(
            f"{folder / CONFIG}: model_type is {kind!r}. Choose an encoder of one of these types: "
            f"{', '.join(ARCHITECTURES)}."
        )


def _from_hub(name: str) -> Path:
    with suppress(hub_errors.LocalEntryNotFoundError, hub_errors.HFValidationError):
        folder = _snapshot(name, _FILES, local_files_only=True)
        if not (_missing(folder) or _lacks_modules(folder)):
            return folder
    limit_hub_timeout()
    # The settings come first, so that the weights of a model we can't run are never fetched.
    folder = patiently(lambda: _snapshot(name, [CONFIG, MODULES]), name)
    _require_architecture(transformer_folder(folder))
    logger.info(f"Downloading the encoder {name}.")
    folder = patiently(lambda: _completed(name), name)
    if _lacks_modules(folder):
        logger.warning(
            f"The copy of {name} here has no {MODULES}, so any steps after its pooling are left "
            "out. Run this once with a network to complete it."
        )
    return folder


def _lacks_modules(folder: Path) -> bool:
    """The hub's cache doesn't say whether a download was of some files only."""
    return (folder / "1_Pooling").is_dir() and not (folder / MODULES).is_file()


def _snapshot(name: str, files: list[str], local_files_only: bool = False) -> Path:
    repository, _, revision = name.partition("@")
    folder = snapshot_download(
        repository,
        revision=revision or None,
        allow_patterns=files,
        ignore_patterns=_OTHER_RUNTIMES,
        local_files_only=local_files_only,
    )
    return Path(folder)


def _completed(name: str) -> Path:
    folder = _snapshot(name, [*_FILES, CARD])
    if _missing(folder):
        # When it is refused, the client may give what its cache has. This raises the refusal.
        repository, _, revision = name.partition("@")
        HfApi().model_info(repository, revision=revision or None)
    return folder


@contextmanager
def _reading(path: Path) -> Iterator[ModuleType]:
    """Yield transformers, which takes a second to import, and report its errors as about `path`."""
    logging.getLogger("transformers").addFilter(_is_not_about_torch)
    import transformers

    try:
        yield transformers
    except Exception as error:  # The tokenizers library raises plain Exceptions.
        reason = str(error).strip().partition("\n")[0]
        raise OptionError(
            f"Can't read {path} ({reason}). Fetch it again, or choose another encoder."
        ) from error


def _is_not_about_torch(record: logging.LogRecord) -> bool:
    return "PyTorch was not found" not in record.getMessage()
