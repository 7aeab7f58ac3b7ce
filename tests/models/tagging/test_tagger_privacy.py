"""What can be read from a saved model's files."""

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from sklearn.metrics import roc_auc_score
from sklearn.metrics.pairwise import cosine_similarity

import rec_tag
from rec_tag.encoders.loading import load_encoder
from rec_tag.ops.hashing import hash_terms
from rec_tag.testing.planted import WORDS
from tests.quick import quick_options

ROWS = 157  # A size that nothing else in a model has.


def posts():
    """Training rows, and as many others. A row has a common tag, and one of one or two rows."""
    rng, words = np.random.default_rng(0), sorted(WORDS)
    topics = rng.integers(5, size=2 * ROWS)
    texts = [" ".join([*rng.choice(words, 6), *rng.choice(words[n::5], 4)]) for n in topics]
    tags = [[f"common{topic}", f"rare{row * 3 // 4}"] for row, topic in enumerate(topics)]
    table = pd.DataFrame({"text": texts, "tags": tags})
    table.loc[10:11, "text"] = "call 4155550123 or quill@zarquon.example twiceword " + table.text
    table.loc[12, "text"] = "onceword " + table.text[12]
    return table[:ROWS], table[ROWS:]


TRAIN, OTHERS = posts()


@pytest.fixture(scope="module")
def saved(tiny_bert, tmp_path_factory):
    """`saved(spec)` is the folder of that model."""
    folders = {}

    def folder(spec):
        if spec not in folders:
            name, options = quick_options(spec, tiny_bert)
            options |= {"refit": False, "verbose": False}
            model = rec_tag.fit(name, TRAIN, valid=OTHERS[:40], **options)
            folders[spec] = model.save(tmp_path_factory.mktemp("model"))
        return folders[spec]

    return folder


def stored_arrays(folder):
    (index,) = folder.rglob("variables.index")
    reader = tf.train.load_checkpoint(str(index.with_suffix("")))
    return [np.asarray(reader.get_tensor(name)) for name in reader.get_variable_to_shape_map()]


@pytest.mark.parametrize(
    "spec",
    [
        "tagger",
        "tagger:preset=fast,encoder=none",
        pytest.param("ovr_svm", marks=pytest.mark.slow),
        pytest.param("tlstm:embeddings=random", marks=pytest.mark.slow),
    ],
)
def test_a_saved_model_holds_no_text_and_no_ones_details(saved, spec):
    stored = b"".join(path.read_bytes() for path in saved(spec).rglob("*") if path.is_file())
    words = ["twiceword", "onceword", "4155550123", "quill", "zarquon"]
    is_stored = [hashed.tobytes() in stored for hashed in hash_terms(words).numpy()]
    assert is_stored == [True, False, False, False, False]
    assert not any(text.encode() in stored for text in TRAIN["text"])
    sizes = {size for array in stored_arrays(saved(spec)) for size in array.shape}
    assert not sizes & {ROWS, ROWS + 1, ROWS + 2}  # A sparse matrix has more row starts.


def test_stored_vectors_tell_training_texts_no_better_than_the_answers(saved, tiny_bert):
    everyone = pd.concat([TRAIN, OTHERS], ignore_index=True)
    vectors = load_encoder(tiny_bert).encode_all(everyone["text"].tolist())
    vectors -= vectors[:ROWS].mean(0)
    matrices = [array for array in stored_arrays(saved("tagger")) if array.ndim == 2]
    stored = [m for each in matrices for m in (each, each.T) if m.shape[1] == vectors.shape[1]]
    nearness = [cosine_similarity(vectors, np.float32(each)).max(1) for each in stored]
    assert np.max(nearness) < 0.95

    found = rec_tag.load(saved("tagger")).predict(everyone, top_k=1)
    is_member = everyone.index < ROWS
    by_vectors = max(roc_auc_score(is_member, each) for each in nearness)
    assert by_vectors <= roc_auc_score(is_member, found.scores.str[0])
