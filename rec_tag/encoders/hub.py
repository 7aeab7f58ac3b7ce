"""Finding a pretrained BERT on disk or on the Hugging Face hub, and reading its files."""

import hashlib
import re
from contextlib import suppress
from pathlib import Path
from typing import Literal, TypeVar

import numpy as np
from huggingface_hub import errors as hub_errors
from huggingface_hub import snapshot_download
from pydantic import BaseModel, PositiveInt, ValidationError
from safetensors import SafetensorError
from safetensors.numpy import load_file

from rec_tag.errors import DownloadError, OptionError
from rec_tag.progress import logger

CONFIG = "config.json"
WEIGHTS = "model.safetensors"
WORD_PIECES = "vocab.txt"
SENTENCE_PIECES = "sentencepiece.bpe.model"
CASING = "tokenizer_config.json"
POOLING = "1_Pooling/config.json"
FILES = [CONFIG, WEIGHTS, WORD_PIECES, SENTENCE_PIECES, CASING, POOLING]

Settings = TypeVar("Settings", bound=BaseModel)


class BertConfig(BaseModel):
    """What config.json says beyond the shapes of the weights."""

    model_type: Literal["bert"] = "bert"
    position_embedding_type: Literal["absolute"] = "absolute"
    num_hidden_layers: PositiveInt
    num_attention_heads: PositiveInt
    hidden_act: Literal["gelu", "gelu_new", "gelu_pytorch_tanh", "relu", "silu", "swish"] = "gelu"
    layer_norm_eps: float = 1e-12


class Casing(BaseModel):
    do_lower_case: bool = True
    strip_accents: bool | None = None


class Pooling(BaseModel):
    """sentence-transformers has written this both as flags and as a name."""

    pooling_mode: Literal["mean", "cls"] = "mean"
    pooling_mode_cls_token: bool = False
    pooling_mode_max_tokens: Literal[False] = False
    pooling_mode_weightedmean_tokens: Literal[False] = False
    pooling_mode_lasttoken: Literal[False] = False

    @property
    def first_token(self) -> bool:
        return self.pooling_mode_cls_token or self.pooling_mode == "cls"


def locate(name: str) -> Path:
    """The folder with the encoder's files. The network is used only if they aren't here yet."""
    folder = Path(name).expanduser()
    if not (name and folder.is_dir()):
        folder = _from_hub(name)
    if (folder / CONFIG).is_file():
        read_settings(BertConfig, folder / CONFIG)
    if missing := _missing(folder):
        advice = "Choose a BERT model that has these files."
        if WEIGHTS in missing:
            advice = (
                "Pickled weights, such as pytorch_model.bin, can run code and are never read: "
                "convert them to safetensors, or choose another model."
            )
        raise OptionError(f"The encoder {name} has no {' and no '.join(missing)}. {advice}")
    return folder.resolve()


def _missing(folder: Path) -> list[str]:
    needs = [(CONFIG,), (WEIGHTS,), (WORD_PIECES, SENTENCE_PIECES)]
    return [" or ".join(need) for need in needs if not any((folder / n).is_file() for n in need)]


def _from_hub(name: str) -> Path:
    with suppress(hub_errors.LocalEntryNotFoundError, hub_errors.HFValidationError):
        folder = Path(snapshot_download(name, allow_patterns=FILES, local_files_only=True))
        if not _missing(folder):
            return folder
    # The config comes first, so that the weights of a model we can't run are never fetched.
    folder = _download(name, [CONFIG])
    if not (folder / CONFIG).is_file():
        return folder
    read_settings(BertConfig, folder / CONFIG)
    logger.info(f"Downloading the encoder {name}.")
    return _download(name, FILES)


def _download(name: str, files: list[str]) -> Path:
    try:
        return Path(snapshot_download(name, allow_patterns=files))
    except (hub_errors.HFValidationError, hub_errors.RepositoryNotFoundError) as error:
        raise OptionError(
            f"The encoder {name!r} is neither a folder nor a model on the Hugging Face hub. "
            "Check the spelling; a private or gated model also needs `hf auth login`."
        ) from error
    except Exception as error:  # The hub's transports share no base class for their errors.
        raise DownloadError(
            f"Can't download the encoder {name} ({type(error).__name__}). On a machine with a "
            f"network, run `hf download {name} --local-dir FOLDER`; copy FOLDER here and pass "
            "--encoder FOLDER."
        ) from error


def read_settings(kind: type[Settings], path: Path) -> Settings:
    """A file that is absent gives the defaults."""
    try:
        return kind.model_validate_json(path.read_bytes() if path.is_file() else "{}")
    except ValidationError as error:
        fault = error.errors()[0]
        field = ".".join(map(str, fault["loc"]))
        value = "absent" if fault["type"] == "missing" else repr(fault["input"])
        cause = f"{field} is {value}. {fault['msg']}" if field else fault["msg"]
        raise OptionError(
            f"{path}: {cause}. The encoder must be a BERT model with mean or CLS pooling, "
            "such as sentence-transformers/all-MiniLM-L6-v2."
        ) from error


def read_weights(folder: Path) -> dict[str, np.ndarray]:
    """The weights under the names that a bare BertModel gives them today."""
    try:
        stored = load_file(folder / WEIGHTS)
    except SafetensorError as error:
        raise OptionError(f"{folder / WEIGHTS} is damaged ({error}). Fetch it again.") from error

    def plain(name: str) -> str:
        name = re.sub(r"^.*?(embeddings\.|encoder\.layer\.)", r"\1", name, count=1)
        return name.replace(".gamma", ".weight").replace(".beta", ".bias")

    return {plain(name): values.astype(np.float32, copy=False) for name, values in stored.items()}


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
    return [folder / name for name in FILES if (folder / name).is_file()]
