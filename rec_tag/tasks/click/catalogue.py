"""The items that a saved model knows by id. They are variables, so `refresh` needs no retracing."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from rec_tag import ops
from rec_tag.contracts import Service
from rec_tag.data.clicks import availability
from rec_tag.data.clicks.click_log import TEXT_FIELDS, ClickLog
from rec_tag.data.clicks.items import read_items
from rec_tag.data.clicks.ragged import PAD
from rec_tag.data.read_options import ReadOptions
from rec_tag.errors import OptionError
from rec_tag.lazy import tf
from rec_tag.progress import logger, track
from rec_tag.tasks.click.scorer import ITEMS_PER_CALL, text_tensors


def new_state(data: ClickLog, vectors: np.ndarray) -> dict[str, tf.Variable]:
    learned = np.isin(np.arange(len(data.items)), data.used_items())
    return {
        name: tf.Variable(values, trainable=False, shape=[None, *values.shape[1:]], name=name)
        for name, values in _in_key_order(_columns(data.items, vectors, learned)).items()
    }


def find(state: Mapping[str, tf.Variable], ids: tf.Tensor) -> tf.Tensor:
    """The ids' rows in the catalogue, or PAD."""
    rows = tf.searchsorted(state["keys"], tf.reshape(_hash(ids), [-1]))
    rows = tf.reshape(tf.minimum(rows, tf.size(state["keys"]) - 1), tf.shape(ids))
    return tf.where(tf.gather(state["ids"], rows) == ids, rows, PAD)


def vectors_at(state: Mapping[str, tf.Variable], rows: tf.Tensor) -> tf.Tensor:
    # After one gather from the variable itself, TensorFlow would copy it for every `recommend`.
    return tf.gather(tf.convert_to_tensor(state["vectors"]), rows)


def was_learned(service: Service, items: pd.DataFrame) -> np.ndarray:
    """[N]: whether the item was in a history or an impression of the training data."""
    rows = find(service.state, tf.constant(items["item"].tolist(), tf.string)).numpy()
    return service.state["learned"].numpy()[rows] & (rows != PAD)


def item_vectors(service: Service, items: pd.DataFrame) -> np.ndarray:
    """What `encode` gives. The catalogue already has that for each text that it holds."""
    known = pd.Series(service.state["contents"].numpy()).drop_duplicates()
    rows = pd.Index(known).get_indexer(_contents(items))
    vectors = vectors_at(service.state, known.index[rows]).numpy()
    new = np.flatnonzero(rows < 0)
    for start in track(range(0, len(new), ITEMS_PER_CALL), "Encoding items"):
        batch = new[start : start + ITEMS_PER_CALL]
        vectors[batch] = service.signatures["encode"](**text_tensors(items.iloc[batch]))["vectors"]
    return vectors


def refresh(service: Service, read_options: ReadOptions) -> None:
    """Items that the new table doesn't list still count in histories, but aren't recommended."""
    items = read_items(read_options, service.metadata["columns"])
    new = _columns(items, item_vectors(service, items), was_learned(service, items))
    old = {name: variable.numpy() for name, variable in service.state.items()}
    old["opens"] = np.full_like(old["opens"], np.inf)
    dropped = ~np.isin(old["keys"], new["keys"])
    merged = {name: np.concatenate([new[name], old[name][dropped]]) for name in new}
    for name, values in _in_key_order(merged).items():
        service.state[name].assign(values)
    logger.info(f"The catalogue has {len(items):,} items; {describe_live(service)}.")


def describe_live(service: Service) -> str:
    return f"{int(np.sum(live(service.state))):,} can be recommended now"


def live(state: Mapping[str, tf.Variable]) -> tf.Tensor:
    """[N]: by the clock at the time of the request, so items expire between refreshes too."""
    now = tf.timestamp()
    return (state["opens"] <= now) & (now < state["closes"])


def recommend(service: Service, history: Sequence[str], top_k: int) -> pd.DataFrame:
    if not pd.api.types.is_list_like(history):
        raise OptionError("The history is a list of item ids, oldest first.")
    if top_k > (most := service.metadata["max_top_k"]):
        raise OptionError(
            f"This model gives at most {most} items. Train with a larger --max-top-k."
        )
    ids = tf.constant([[str(item) for item in history]], tf.string, shape=[1, len(history)])
    if len(history) and (find(service.state, ids).numpy() == PAD).all():
        logger.warning("The model knows none of these item ids, so it answers as for a new reader.")
    result = service.signatures["recommend"](history=ids)
    items = [item.decode() for item in result["items"].numpy()[0]]
    found = pd.DataFrame({"item": items, "score": result["scores"].numpy()[0]})
    if not any(items):
        logger.warning("No unread item is live now. `refresh` gives the model today's catalogue.")
    return found[found["item"] != ""].head(top_k)


def _columns(
    items: pd.DataFrame, vectors: np.ndarray, learned: np.ndarray
) -> dict[str, np.ndarray]:
    ids = tf.constant(items["item"].tolist(), tf.string)
    opens = availability.valid_from(
        availability.publication_times(items), np.full(len(items), -np.inf)
    )
    closes = availability.valid_until(items)
    return {
        "ids": ids.numpy(),
        "keys": _hash(ids).numpy(),
        "contents": _contents(items),
        "vectors": vectors,
        "learned": learned,
        "opens": np.where(items["title"] == "", np.inf, opens),
        "closes": closes,
    }


def _in_key_order(columns: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    order = np.argsort(columns["keys"], kind="stable")
    return {name: values[order] for name, values in columns.items()}


def _contents(items: pd.DataFrame) -> np.ndarray:
    texts = text_tensors(items)
    return _hash(tf.strings.join([texts[name] for name in TEXT_FIELDS], "\0")).numpy()


def _hash(strings: tf.Tensor) -> tf.Tensor:

    return ops.hash_terms(strings)
