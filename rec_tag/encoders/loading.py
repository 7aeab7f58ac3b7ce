"""An encoder by its name. Loading one again shares its weights."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from pathlib import Path

from rec_tag.encoders import hub
from rec_tag.encoders.checkpoints import checked, read_checkpoint
from rec_tag.encoders.compression import COMPRESSIONS
from rec_tag.encoders.encoder import Encoder, Pretrained
from rec_tag.encoders.modules import read_modules
from rec_tag.encoders.origin import Origin
from rec_tag.encoders.tokenizers import read_tokenizer
from rec_tag.encoders.transformer import Transformer
from rec_tag.errors import OptionError
from rec_tag.progress import logger


def load_encoder(name_or_folder: str, max_tokens: int = 64) -> Encoder:
    """Load a frozen encoder.

    Args:
        name_or_folder: A hub name, `NAME@REVISION` or a folder. With `+compact` at the end,
            the weights are rounded to save space. `+shallow` also keeps only the first third of
            the layers, and `+static` keeps none.
        max_tokens: How many tokens of a text are read, with the two special ones. The
            publisher's own limit holds if it is lower.

    Raises:
        OptionError: The encoder is unknown, damaged, or can't be run exactly as published.
        DownloadError: It is not on this machine, and can't be fetched.
    """
    name = str(name_or_folder)
    suffix = next(filter(name.endswith, COMPRESSIONS), "")
    folder = hub.locate(name.removesuffix(suffix))
    # The shared weights must not belong to the caller's graph or distribution strategy. Both are
    # set per thread, and TensorFlow has no public way to step out of a strategy's scope.
    with ThreadPoolExecutor(1) as outside:
        model = outside.submit(_read, folder, suffix, hub.stamp(folder)).result()
    return _encoder(name, model, max_tokens)


def optional_encoder(name: str, max_tokens: int, texts: Sequence[str]) -> Encoder | None:
    """For a model that can do without: None if `name` is "none", or if it can't read `texts`."""
    if name.casefold() == "none":
        return None
    encoder = load_encoder(name, max_tokens)
    if problem := encoder.misfit(texts, "these texts"):
        logger.warning(f"{problem} For now it is left out.")
        return None
    return encoder


@lru_cache(maxsize=4)
def _encoder(name: str, model: Pretrained, max_tokens: int) -> Encoder:
    positions = model.transformer.positions.shape[0]
    if not 3 <= max_tokens <= positions:
        raise OptionError(f"The encoder {name} reads 3 to {positions} tokens, not {max_tokens}.")
    return Encoder(name, model, min(max_tokens, model.max_tokens or positions))


@lru_cache(maxsize=3)
def _read(folder: Path, suffix: str, stamp: object) -> Pretrained:
    """`stamp` is here for the cache to notice changed files."""
    modules, inner = read_modules(folder), hub.transformer_folder(folder)
    tokenizer = read_tokenizer(inner, modules.lower_case)
    settings, weights = read_checkpoint(inner)
    config = checked(settings | {"pooling": modules.pooling, "head": modules.head}, folder)
    try:
        published = config, weights | modules.weights
        transformer = Transformer(*(COMPRESSIONS[suffix](*published) if suffix else published))
    except KeyError as error:
        raise OptionError(
            f"{inner / hub.WEIGHTS} lacks {error}, so it is not the model that "
            f"{hub.CONFIG} describes."
        ) from error
    if len(tokenizer.vocabulary) > transformer.words.shape[0]:
        raise OptionError(
            f"The vocabulary in {inner} has {len(tokenizer.vocabulary):,} tokens, but the weights "
            f"have {transformer.words.shape[0]:,}. Take all the files from one model."
        )
    content = hub.content_hash(folder)
    origin = Origin.of(folder, content)
    return Pretrained(tokenizer, transformer, modules.max_tokens, content + suffix, origin)
