"""What e5's `query: ` prefix is worth: `python -m benchmarks.classification.prefix TRAIN`.

Kernel ridge regression on the vectors of up to 1,500 training rows is scored by leaving one out.
"""

import json
import sys

import numpy as np
import pandas as pd

from benchmarks.results import Result
from rec_tag.encoders import load_encoder
from rec_tag.encoders.defaults import E5_SMALL
from rec_tag.ops import centre_and_normalise, rbf_kernel

ROWS, ALPHA = 1500, 0.3


def accuracies(path: str) -> Result:
    table = pd.read_csv(path).sample(frac=1, random_state=0)[:ROWS]
    targets, result = pd.get_dummies(table["label"]).to_numpy(float), {}
    for name, prefix in (("plain", ""), ("prefixed", "query: ")):
        vectors = load_encoder(E5_SMALL).encode_all((prefix + table["text"]).tolist())
        units = centre_and_normalise(vectors, vectors.mean(0))
        inverse = np.linalg.inv(rbf_kernel(units, units, 1.0).numpy() + ALPHA * np.eye(len(table)))
        left_out = targets - inverse @ targets / np.diag(inverse)[:, None]
        result[name] = np.mean(left_out.argmax(1) == targets.argmax(1))
    return result


if __name__ == "__main__":
    print(json.dumps(accuracies(sys.argv[1])))
