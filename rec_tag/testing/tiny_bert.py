"""A random BERT small enough for tests, written without TensorFlow or a network."""

import json
import string
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

HIDDEN, INTERMEDIATE, POSITIONS = 32, 64, 512


def write_tiny_bert(folder: Path, words: Iterable[str] = (), seed: int = 0) -> Path:
    """Write a one-layer BERT that spells any ASCII text by letters and knows `words` whole.

    Everything but the word table is small, so a text's vector is close to a bag of its tokens.
    """
    letters = string.ascii_lowercase + string.digits
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *string.punctuation, *letters]
    tokens += [f"##{letter}" for letter in letters]
    vocabulary = list(dict.fromkeys([*tokens, *sorted(word.lower() for word in words)]))
    config = {
        "model_type": "bert",
        "vocab_size": len(vocabulary),
        "hidden_size": HIDDEN,
        "intermediate_size": INTERMEDIATE,
        "max_position_embeddings": POSITIONS,
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
        "hidden_act": "gelu",
        "layer_norm_eps": 1e-12,
    }
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "config.json").write_text(json.dumps(config, indent=2), encoding="utf-8")
    (folder / "vocab.txt").write_text("\n".join(vocabulary) + "\n", encoding="utf-8")
    save_file(_weights(len(vocabulary), np.random.default_rng(seed)), folder / "model.safetensors")
    return folder


def _weights(vocabulary_size: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
    def small(*shape: int) -> np.ndarray:
        return rng.normal(0, 0.05, shape)

    weights = {
        "embeddings.position_embeddings.weight": small(POSITIONS, HIDDEN),
        "embeddings.token_type_embeddings.weight": small(2, HIDDEN),
    }
    for name, shape in {
        "attention.self.query": (HIDDEN, HIDDEN),
        "attention.self.key": (HIDDEN, HIDDEN),
        "attention.self.value": (HIDDEN, HIDDEN),
        "attention.output.dense": (HIDDEN, HIDDEN),
        "intermediate.dense": (INTERMEDIATE, HIDDEN),
        "output.dense": (HIDDEN, INTERMEDIATE),
    }.items():
        weights[f"encoder.layer.0.{name}.weight"] = small(*shape)
        weights[f"encoder.layer.0.{name}.bias"] = small(shape[0])
    for name in ("embeddings", "encoder.layer.0.attention.output", "encoder.layer.0.output"):
        weights[f"{name}.LayerNorm.weight"] = 1 + small(HIDDEN)
        weights[f"{name}.LayerNorm.bias"] = small(HIDDEN)
    weights["embeddings.word_embeddings.weight"] = rng.normal(size=(vocabulary_size, HIDDEN))
    return {name: values.astype(np.float32) for name, values in weights.items()}
