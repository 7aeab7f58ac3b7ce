"""MiniLM's tokens a second beside ONNX Runtime's, on the same batches of a file's texts."""

import json
import os
import sys
import time
from collections.abc import Callable
from functools import partial
from timeit import timeit
from typing import Any

import numpy as np
import onnxruntime
import tensorflow as tf
from huggingface_hub import hf_hub_download

from rec_tag.data.read_options import ReadOptions
from rec_tag.encoders.defaults import MINI_LM
from rec_tag.encoders.loading import load_encoder
from rec_tag.tasks import TASKS
from rec_tag.text.batches import in_threads

TEXTS, TOKENS_PER_BATCH, TURNS = 500, 1024, 15
SQUARE, PRODUCTS = 2048, 16  # About as long a turn as the encoder's.


def seconds(*works: Callable[[], Any]) -> np.ndarray:
    """Each one's median time. They take turns, since a machine's speed drifts."""
    rest = partial(time.sleep, 0.2)  # A library's threads spin on for a while after its work.
    return np.median([[timeit(work, rest, number=1) for work in works] for _ in range(TURNS)], 0)


def onnx_batches(rows: list[list[int]]) -> list[dict[str, np.ndarray]]:
    """As our encoder makes them: longest first, and a bounded number of tokens each."""
    rows, batches = sorted(rows, key=len, reverse=True), []
    while rows:
        count = TOKENS_PER_BATCH // len(rows[0])
        ids = tf.ragged.constant(rows[:count], tf.int64).to_tensor().numpy()
        batches.append(
            {"input_ids": ids, "attention_mask": ids.clip(0, 1), "token_type_ids": 0 * ids}
        )
        rows = rows[count:]
    return batches


def products() -> list[Callable[[], Any]]:
    """Of square matrices: by TensorFlow on every core at once, and by NumPy."""
    square, matmul = tf.random.normal([SQUARE, SQUARE]), tf.function(tf.matmul)
    array = square.numpy()
    return [
        lambda: in_threads(lambda _: matmul(square, square), range(PRODUCTS), "Multiplying"),
        lambda: [array @ array for _ in range(PRODUCTS)],
    ]


def main(test: str) -> dict[str, Any]:
    texts = TASKS["tagging"].read(test, ReadOptions()).texts[:TEXTS].tolist()
    encoder = load_encoder(MINI_LM)
    tokenizer = encoder.tokenizer
    pieces = tokenizer(tf.constant(texts))[:, : encoder.max_tokens - 2].to_list()
    rows = [[tokenizer.cls_id, *row, tokenizer.sep_id] for row in pieces]
    tokens, batches = sum(map(len, rows)), onnx_batches(rows)

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = len(os.sched_getaffinity(0))
    copy = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    session = onnxruntime.InferenceSession(copy, options)

    weights = sum(np.prod(w.shape) for block in encoder.transformer.blocks for w in block.weights)
    ours, onnx, *matmuls = seconds(
        lambda: encoder.encode_all(texts),
        lambda: [session.run(None, batch) for batch in batches],
        *products(),
    )
    return {
        "ours": tokens / ours,
        "onnx": tokens / onnx,
        "gigaflops": 2 * weights * tokens / ours / 1e9,
        "matmul_gigaflops": 2 * PRODUCTS * SQUARE**3 / min(matmuls) / 1e9,
        "versions": f"onnxruntime {onnxruntime.__version__}",
    }


if __name__ == "__main__":
    print(json.dumps(main(sys.argv[1])))
