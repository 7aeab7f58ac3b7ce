"""MiniLM's tokens a second beside ONNX Runtime's, on the same batches of a file's texts."""

import json
import os
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import onnxruntime
import tensorflow as tf
from huggingface_hub import hf_hub_download

from rec_tag.data.reading import Reading
from rec_tag.tasks import TASKS
from rec_tag.tasks.nets import MINI_LM
from rec_tag.text.encoder import load_encoder

TEXTS, TOKENS_PER_BATCH = 1000, 1024


def seconds(work: Callable[[], Any]) -> float:
    """The quickest of three runs."""
    times = []
    for _ in range(3):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times)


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


def matmul_gigaflops() -> float:
    """The quickest product of square matrices, by TensorFlow or by NumPy."""
    rates = []
    for size in 1024, 2048:
        square = tf.random.normal([size, size])
        for times, matrix in (tf.function(tf.matmul), square), (np.matmul, square.numpy()):
            rates.append(2 * size**3 / seconds(partial(times, matrix, matrix)) / 1e9)
    return max(rates)


def main(test: str) -> dict[str, Any]:
    texts = TASKS["tagging"].read(test, Reading()).texts[:TEXTS].tolist()
    encoder = load_encoder(MINI_LM)
    tokenizer = encoder.tokenizer
    pieces = tokenizer(tf.constant(texts))[:, : encoder.max_tokens - 2].to_list()
    rows = [[tokenizer.cls_id, *row, tokenizer.sep_id] for row in pieces]
    tokens, batches = sum(map(len, rows)), onnx_batches(rows)

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = len(os.sched_getaffinity(0))
    copy = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    session = onnxruntime.InferenceSession(copy, options)

    weights = sum(np.prod(w.shape) for block in encoder.bert.blocks for w in block.weights)
    ours = tokens / seconds(lambda: encoder.encode_all(texts))
    return {
        "ours": ours,
        "onnx": tokens / seconds(lambda: [session.run(None, batch) for batch in batches]),
        "gigaflops": 2 * weights * ours / 1e9,
        "matmul_gigaflops": matmul_gigaflops(),
        "versions": f"onnxruntime {onnxruntime.__version__}",
    }


if __name__ == "__main__":
    print(json.dumps(main(sys.argv[1])))
