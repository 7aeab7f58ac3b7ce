"""Published models against the reference implementations. These download about 700 MB."""

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from huggingface_hub import hf_hub_download

import rec_tag
from rec_tag.encoders.encoder import load_encoder
from rec_tag.testing.serving import check_serves, used_ops

pytestmark = pytest.mark.slow

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
TEXTS = [
    "Why is my bread so dense?",
    "U.S. stocks fall 3.5% — here's what “experts” say…",
    "Crème brûlée in der Straße: ﬁne, ＦＵＬＬ width",
    "我的面包为什么这么硬？",
    "Привет, мир! こんにちは 안녕하세요 🍞 𓀀",
    "tabs\tand\nlines\u00a0too",
    "",
    "a long text about baking " * 30,
]


def reference_tokenizer(name):
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(hf_hub_download(name, "tokenizer.json"))
    tokenizer.padding = tokenizer.truncation = None
    return tokenizer.compile()


@pytest.mark.parametrize("name", [MINILM, MULTILINGUAL])
def test_ids_match_the_tokenizers_library(name):
    ours, reference = load_encoder(name).tokenizer, reference_tokenizer(name)
    framed = [[ours.cls_id, *ids, ours.sep_id] for ids in ours(tf.constant(TEXTS)).to_list()]
    assert framed == [reference.encode(text).ids for text in TEXTS]
    assert ours.vocabulary == [reference.id_to_token(n) for n in range(len(ours.vocabulary))]


def test_minilm_matches_its_onnx_copy():
    import onnxruntime

    onnx = onnxruntime.InferenceSession(
        hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    )
    tokenizer = reference_tokenizer(MINILM)
    for text, vector in zip(TEXTS, load_encoder(MINILM).encode_all(TEXTS), strict=True):
        *start, sep = tokenizer.encode(text).ids
        ids = np.array([[*start[:63], sep]])
        inputs = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        np.testing.assert_allclose(vector, onnx.run(None, inputs)[0][0].mean(0), atol=1e-4)


def test_the_multilingual_model_pairs_translations():
    texts = ["Why is my bread so hard?", "我的面包为什么这么硬？", "Stocks fell on Monday"]
    vectors = load_encoder(MULTILINGUAL).encode_all(texts)
    english, chinese, unrelated = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    assert english @ chinese > 0.8
    assert english @ unrelated < 0.3


def test_the_multilingual_model_is_exported(tmp_path):
    rows = pd.DataFrame({"text": ["面包", "烤面包", "股票", "银行股票"], "label": list("aabb")})
    model = rec_tag.fit("classifier", rows, valid=rows, encoder=MULTILINGUAL, refit=False)
    folder = model.save(tmp_path)
    check_serves(folder, model.service)
    assert "SentencepieceTokenizeOp" in used_ops(folder)
