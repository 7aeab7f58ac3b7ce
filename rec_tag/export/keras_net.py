"""The trained Keras net inside a SavedModel.

Its Keras config is stored beside references to the variables that the signatures already use, so
the weights are saved once.
"""

import importlib
import json
from collections.abc import Iterator
from typing import Any

import keras
import tensorflow as tf

from rec_tag.errors import StorageError
from rec_tag.progress import logger


def describe(net: keras.Model, inputs: Any = None) -> tf.Module | None:
    """What `rebuild` needs, as an object to save; None if Keras can't describe the net.

    `inputs` is a `tf.function` with an input signature, from strings to the net's inputs.
    """
    try:
        config = json.dumps(keras.saving.serialize_keras_object(net))
    except (NotImplementedError, TypeError, ValueError) as error:
        # A user's layer may have no `get_config`. The model predicts all the same.
        logger.warning(f"`keras_model` will be None after loading: {_summary(error)}")
        return None
    saved = tf.Module()
    saved.config = tf.Variable(config, trainable=False)
    saved.net_weights = [weight.value for weight in net.weights]
    if inputs is not None:
        saved.inputs = inputs
        saved.input_weights = list(inputs.get_concrete_function().variables)
    return saved


def rebuild(saved: Any) -> keras.Model:
    """A new Keras model with a copy of the weights. No code that the file holds is run."""
    try:
        config = json.loads(saved.config.numpy())
        net = keras.saving.deserialize_keras_object(
            config, custom_objects=dict(_our_classes(config)), safe_mode=True
        )
        net.set_weights([weight.numpy() for weight in saved.net_weights])
    except (ImportError, NotImplementedError, TypeError, ValueError) as error:
        raise StorageError(
            f"Keras can't rebuild this model's net in safe mode: {_summary(error)} A net of your "
            "own can't hold a Lambda layer, and its classes need "
            "keras.saving.register_keras_serializable and must be imported first."
        ) from error
    return net


def _our_classes(config: Any) -> Iterator[tuple[str, type]]:
    """The Keras classes of this package that `config` names. Models import theirs on demand."""
    if isinstance(config, dict):
        if str(config.get("module")).startswith("rec_tag."):
            found = getattr(importlib.import_module(config["module"]), config["class_name"], None)
            if isinstance(found, type) and hasattr(found, "get_config"):
                yield config["registered_name"], found
        config = list(config.values())
    if isinstance(config, list):
        for part in config:
            yield from _our_classes(part)


def _summary(error: Exception) -> str:
    """Keras's messages go on to quote the whole config."""
    return str(error).strip().partition("\n")[0][:300]
