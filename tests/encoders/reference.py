"""Run in sentence-transformers' own environment: `reference.py FOLDER NAME...`.

It reads FOLDER/texts.json, and writes the vectors of each NAME to FOLDER/NUMBER.npy. A name of
`variant` is first made from the smallest BERT, with every setting that a publisher can change.
"""

import json
import sys
from pathlib import Path

import numpy as np
import torch
from sentence_transformers import SentenceTransformer, models


def write_variant(folder):
    torch.manual_seed(0)
    casing = {"do_lower_case": False, "tokenize_chinese_chars": False}
    bert = models.Transformer("google/bert_uncased_L-2_H-128_A-2", tokenizer_args=casing)
    modes = ("cls", "max", "mean", "mean_sqrt_len_tokens", "weightedmean", "lasttoken")
    dense = models.Dense(128 * len(modes), 16, bias=False, activation_function=torch.nn.Identity())
    SentenceTransformer(modules=[bert, models.Pooling(128, modes), dense]).save(str(folder))
    settings = folder / "sentence_bert_config.json"
    changed = json.loads(settings.read_text()) | {"do_lower_case": True, "max_seq_length": 40}
    settings.write_text(json.dumps(changed))
    return str(folder)


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    texts = json.loads((folder / "texts.json").read_text())
    for number, name in enumerate(sys.argv[2:]):
        model = SentenceTransformer(write_variant(folder / name) if name == "variant" else name)
        np.save(folder / f"{number}.npy", model.encode(texts, batch_size=1))
