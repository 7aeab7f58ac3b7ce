"""The steps that sentence-transformers puts around a transformer: each is honoured or refused."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NoReturn

from rec_tag.encoders import hub
from rec_tag.encoders.checkpoints import Weights
from rec_tag.errors import OptionError

# The older form of the pooling's config, in the order in which the results are joined.
_POOLING_FLAGS = {
    "pooling_mode_cls_token": "cls",
    "pooling_mode_max_tokens": "max",
    "pooling_mode_mean_tokens": "mean",
    "pooling_mode_mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "pooling_mode_weightedmean_tokens": "weightedmean",
    "pooling_mode_lasttoken": "lasttoken",
}


@dataclass
class Modules:
    lower_case: bool
    max_tokens: int | None
    pooling: tuple[str, ...]
    head: list[str] = field(default_factory=list)  # As in `TransformerConfig`.
    weights: Weights = field(default_factory=dict)


def read_modules(folder: Path) -> Modules:
    """A folder that has none of these files gets mean pooling, as in sentence-transformers."""
    listed = hub.read_json(folder / hub.MODULES) or [
        {"type": "Transformer", "path": ""},
        {"type": "Pooling", "path": "1_Pooling"},
    ]
    kinds = [module["type"].rpartition(".")[2] for module in listed]
    if kinds[:2] != ["Transformer", "Pooling"] or {*kinds[2:]} - {"Dense", "Normalize", "Dropout"}:
        _refuse(folder / hub.MODULES, f"the modules {', '.join(kinds)}")
    _require_no_prompt(folder / "config_sentence_transformers.json")

    settings = hub.read_json(hub.transformer_folder(folder) / "sentence_bert_config.json")
    modules = Modules(
        lower_case=bool(settings.get("do_lower_case")),
        max_tokens=settings.get("max_seq_length"),
        pooling=_pooling(hub.read_json(folder / listed[1]["path"] / hub.CONFIG)),
    )
    for kind, module in zip(kinds[2:], listed[2:], strict=True):
        if kind == "Dense":
            _add_dense(modules, folder / module["path"])
        elif kind == "Normalize":
            modules.head.append("normalize")
    return modules


def _pooling(config: dict[str, Any]) -> tuple[str, ...]:
    if named := config.get("pooling_mode"):
        return (named,) if isinstance(named, str) else tuple(named)
    return tuple(mode for flag, mode in _POOLING_FLAGS.items() if config.get(flag)) or ("mean",)


def _add_dense(modules: Modules, folder: Path) -> None:
    config, name = hub.read_json(folder / hub.CONFIG), f"head.{len(modules.head)}"
    stored = hub.read_weights(folder)
    if config.get("use_residual") or stored.keys() - {"linear.weight", "linear.bias"}:
        _refuse(folder / hub.CONFIG, "a Dense module with more than one linear map")
    kernel = stored["linear.weight"]
    modules.weights[f"{name}.weight"] = kernel
    modules.weights[f"{name}.bias"] = stored.get("linear.bias", 0 * kernel[:, 0])
    modules.head.append(config.get("activation_function", "Tanh").rpartition(".")[2])


def _require_no_prompt(path: Path) -> None:
    config = hub.read_json(path)
    if prompt := config.get("prompts", {}).get(config.get("default_prompt_name")):
        _refuse(path, f"the default prompt {prompt!r}")


def _refuse(path: Path, what: str) -> NoReturn:
    raise OptionError(
        f"{path} asks for {what}, so the vectors would not be the publisher's. Choose an encoder "
        "that has a Transformer, a Pooling, and then only Dense and Normalize modules."
    )
