"""Published models against their reference implementations. These download about 6 GB."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st

import rec_tag
from rec_tag.encoders import hub
from rec_tag.encoders.defaults import CHINESE_BERT, E5_SMALL, LABSE, MINI_LM, MPNET, MULTILINGUAL
from rec_tag.encoders.loading import load_encoder
from rec_tag.encoders.tokenizers import read_tokenizer
from rec_tag.testing.serving import check_serves, used_ops

pytestmark = pytest.mark.slow

ROBERTA, XLM_R = "FacebookAI/roberta-base", "FacebookAI/xlm-roberta-base"
DISTILBERT = "distilbert/distilbert-base-uncased"
NAMES = ["variant", MINI_LM, E5_SMALL, MULTILINGUAL, DISTILBERT, MPNET, ROBERTA, XLM_R, LABSE]
TEXTS = [
    "Why is my bread so dense?",
    "U.S. stocks fall 3.5% — here's what “experts” say…",
    "Crème brûlée in der Straße: ﬁne, ＦＵＬＬ width, cafe\u0301, ΟΔΟΣ, İstanbul",
    "我的面包为什么这么硬？",
    "Привет, мир! こんにちは 안녕하세요 🍞 👩‍👩‍👧 ❤️ 𓀀",
    "  tabs\tand\n\nlines\u00a0too  ",
    "a [SEP] and a </s> or a <mask> in the text",
    "あ" * 60 + " " + "a" * 101,
    "",
    "a long text about baking " * 120,
]


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    """A folder with sentence-transformers' vectors. It gets an environment of its own."""
    folder = tmp_path_factory.mktemp("reference")
    if not (python := os.environ.get("SENTENCE_TRANSFORMERS_PYTHON")):
        python = folder / "venv/bin/python"
        subprocess.run([sys.executable, "-m", "venv", folder / "venv"], check=True)
        packages = ["torch==2.13.0", "sentence-transformers", "sentencepiece"]
        subprocess.run([python, "-m", "pip", "install", "-q", *packages], check=True)
    (folder / "texts.json").write_text(json.dumps(TEXTS))
    subprocess.run([python, Path(__file__).with_name("reference.py"), folder, *NAMES], check=True)
    return folder


def test_vectors_are_those_of_sentence_transformers(reference, subtests):
    for number, name in enumerate(NAMES):
        with subtests.test(name):
            encoder = load_encoder(reference / name if name == "variant" else name, 512)
            expected = np.load(reference / f"{number}.npy")
            np.testing.assert_allclose(encoder.encode_all(TEXTS), expected, atol=1e-4)


@pytest.mark.parametrize("name", [MPNET, ROBERTA, XLM_R])
def test_ids_are_those_of_transformers(name):
    folder = hub.locate(name)
    ours, original = read_tokenizer(folder), hub.read_original_tokenizer(folder)
    traced = tf.function(ours.__call__, input_signature=[tf.TensorSpec([None], tf.string)])
    pieces = [*"aasS1!'.-é面ΣИ🍞▁ \t\n\r\u00a0\u0085\u3000", "  ", "'re", "the", "<mask>", "</s>"]

    @settings(derandomize=True, deadline=None, max_examples=200)
    @given(st.lists(st.lists(st.sampled_from(pieces), max_size=30).map("".join), min_size=1))
    def check(texts):
        assert traced(texts).to_list() == original(texts, add_special_tokens=False)["input_ids"]

    check()


def test_a_table_in_8_bits_barely_moves_the_vectors():
    texts = ["Why is my bread so hard?", "我的面包为什么这么硬？", "Stocks fell on Monday"]
    exact, small = (load_encoder(MULTILINGUAL + end).encode_all(texts) for end in ("", "+compact"))
    assert (np.linalg.norm(small - exact, axis=1) < 0.02 * np.linalg.norm(exact, axis=1)).all()


@pytest.mark.parametrize(
    ("name", "encoder", "megabytes"),
    [
        ("classifier", CHINESE_BERT + "+shallow", 100),
        ("tagger", MULTILINGUAL + "+compact", 200),
        ("kim_cnn", MULTILINGUAL + "+compact", 35),
    ],
)
def test_chinese_gets_an_encoder_and_a_small_export(tmp_path, name, encoder, megabytes):
    texts = ["我的面包为什么这么硬", "怎么在家里烤面包", "今天股票市场下跌", "银行的股票上涨了"]
    rows = pd.DataFrame({"text": texts, "label": list("aabb")})
    model = rec_tag.fit(name, rows, valid=rows, refit=False)
    assert model.manifest.options["encoder"] == encoder
    folder = model.save(tmp_path)
    check_serves(folder, model.service)
    assert ("SentencepieceTokenizeOp" in used_ops(folder)) == (MULTILINGUAL in encoder)
    assert sum(path.stat().st_size for path in folder.rglob("*")) < megabytes * 2**20


def test_a_sentencepiece_file_alone_is_enough(tmp_path):
    whole = hub.locate(XLM_R)
    for name in ("config.json", "tokenizer_config.json", "sentencepiece.bpe.model"):
        (tmp_path / name).symlink_to(whole / name)
    found, expected = (read_tokenizer(folder)(tf.constant(TEXTS)) for folder in (tmp_path, whole))
    assert found.to_list() == expected.to_list()
