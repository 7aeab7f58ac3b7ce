"""From the tokenizer that transformers reads to the same one in TensorFlow ops, or to a refusal."""

import base64
import json
from pathlib import Path
from typing import Any

from rec_tag.encoders import hub
from rec_tag.encoders.tokenizers.byte_pairs import BytePairTokenizer
from rec_tag.encoders.tokenizers.tokenizer import AddedToken, Subwords, Tokenizer
from rec_tag.encoders.tokenizers.unigram import UnigramTokenizer
from rec_tag.encoders.tokenizers.word_piece import WordPieceTokenizer
from rec_tag.errors import OptionError

Spec = dict[str, Any]  # A part of the tokenizers library's JSON.


class _UnsupportedError(Exception):
    """Its message names the part that has no exact counterpart in the graph."""


def read_tokenizer(folder: Path, lower_case: bool = False) -> Tokenizer:
    """The tokenizer in an encoder's folder.

    Raises:
        OptionError: Its files are damaged, or it can't be exported exactly.
    """
    original = hub.read_original_tokenizer(folder)
    try:
        if not hasattr(original, "backend_tokenizer"):
            raise _UnsupportedError("it is written in Python")
        spec = json.loads(original.backend_tokenizer.to_str())
        frame = original("")["input_ids"]
        if len(frame) != 2 or original("a")["input_ids"][:1] != frame[:1]:
            raise _UnsupportedError("it doesn't put one special token at each end of a text")
        subwords = _subwords(spec, original.unk_token_id or 0)
        return Tokenizer(subwords, frame[0], frame[1], _added_tokens(spec), lower_case)
    except _UnsupportedError as error:
        raise OptionError(
            f"The {type(original).__name__} in {folder} can't be exported exactly: {error}. "
            "Choose an encoder with the tokenizer of BERT, MPNet, RoBERTa or XLM-R."
        ) from None


def _subwords(spec: Spec, unknown_id: int) -> Subwords:
    model = spec["model"]
    normalizers, splitters = _steps(spec["normalizer"]), _steps(spec["pre_tokenizer"])
    match model["type"], list(normalizers), list(splitters):
        case "WordPiece", ["BertNormalizer"], ["BertPreTokenizer"]:
            normalizer = normalizers["BertNormalizer"]
            _require(model, continuing_subword_prefix="##")
            _require(normalizer, clean_text=True)
            accents = normalizer["strip_accents"]
            return WordPieceTokenizer(
                _by_id(model["vocab"]),
                lower_case=normalizer["lowercase"],
                strip_accents=normalizer["lowercase"] if accents is None else accents,
                split_ideographs=normalizer["handle_chinese_chars"],
                unknown=model["unk_token"],
                max_word_length=model["max_input_chars_per_word"],
            )
        case "Unigram", [] | ["Precompiled"], ["WhitespaceSplit", "Metaspace"]:
            _require(model, byte_fallback=False)
            _require(splitters["Metaspace"], replacement="▁", prepend_scheme="always")
            rules = normalizers.get("Precompiled", {}).get("precompiled_charsmap", "")
            return UnigramTokenizer(model["vocab"], model["unk_id"], base64.b64decode(rules))
        case "BPE", [], ["ByteLevel"]:
            _require(splitters["ByteLevel"], use_regex=True)
            unset = ("dropout", "continuing_subword_prefix", "end_of_word_suffix", "ignore_merges")
            _require({name: model[name] or None for name in unset}, **dict.fromkeys(unset))
            prefix_space = splitters["ByteLevel"]["add_prefix_space"]
            try:
                return BytePairTokenizer(
                    _by_id(model["vocab"]), model["merges"], unknown_id, prefix_space
                )
            except KeyError as error:
                raise _UnsupportedError(f"its vocabulary lacks {error}") from None
    steps = ", ".join([*normalizers, *splitters]) or "no other step"
    raise _UnsupportedError(f"it is {model['type']} after {steps}")


def _steps(spec: Spec | None) -> dict[str, Spec]:
    if spec is None:
        return {}
    parts = spec.get("normalizers") or spec.get("pretokenizers") or [spec]
    return {part["type"]: part for part in parts}


def _require(spec: Spec, **settings: object) -> None:
    for name, value in settings.items():
        if spec[name] != value:
            raise _UnsupportedError(f"its {name} is {spec[name]!r}")


def _by_id(ids: dict[str, int]) -> list[str]:
    """A token that a vocabulary lists twice leaves a gap, which gets a name that no text has."""
    tokens = {number: token for token, number in ids.items()}
    return [tokens.get(number, f"[gap {number}]") for number in range(max(tokens) + 1)]


def _added_tokens(spec: Spec) -> list[AddedToken]:
    tokens = spec["added_tokens"]
    for token in tokens:
        normalized = token["normalized"] and spec["normalizer"] and not token["special"]
        if normalized or token["single_word"]:
            how = "after normalising" if normalized else "as a whole word"
            raise _UnsupportedError(f"its added token {token['content']!r} is matched {how}")
    return [AddedToken(*(token[field] for field in AddedToken._fields)) for token in tokens]
