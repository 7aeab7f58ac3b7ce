"""NRMS from Microsoft's Recommenders, with its notebook's settings, for a given number of epochs.

In place of GloVe, a word's vector is the mean of its pieces in MiniLM's table, in 300 dimensions.
"""

import pickle
from collections.abc import Callable
from pathlib import Path

import numpy as np
from common import main
from huggingface_hub import hf_hub_download
from recommenders.models.newsrec.io.mind_iterator import MINDIterator
from recommenders.models.newsrec.models.nrms import NRMSModel
from recommenders.models.newsrec.newsrec_utils import prepare_hparams, word_tokenize
from safetensors.numpy import load_file
from sklearn.decomposition import PCA
from tokenizers import Tokenizer

MINI_LM = "sentence-transformers/all-MiniLM-L6-v2"


def write_words(news: Path, model: Path) -> None:
    titles = (line.split("\t")[3] for line in news.read_text("utf-8").split("\n") if line)
    words = sorted({word for title in titles for word in word_tokenize(title)})
    table = load_file(hf_hub_download(MINI_LM, "model.safetensors"))
    table = PCA(300, random_state=0).fit_transform(table["embeddings.word_embeddings.weight"])
    tokenizer = Tokenizer.from_file(hf_hub_download(MINI_LM, "tokenizer.json"))
    tokenizer.no_padding()
    pieces = tokenizer.encode_batch(words, add_special_tokens=False)
    vectors = np.array([table[0] * 0, *(table[each.ids or [0]].mean(0) for each in pieces)])
    np.save(model / "vectors.npy", vectors * 0.4 / vectors.std())  # GloVe's scale.
    (model / "words").write_bytes(pickle.dumps({word: n for n, word in enumerate(words, 1)}))
    (model / "users").write_bytes(pickle.dumps({}))


def new_model(model: Path, epochs: int) -> NRMSModel:
    settings = prepare_hparams(
        wordEmb_file=str(model / "vectors.npy"),
        wordDict_file=str(model / "words"),
        userDict_file=str(model / "users"),
        **{"model_type": "nrms", "data_format": "news", "support_quick_scoring": True},
        **{"title_size": 30, "his_size": 50, "npratio": 4, "word_emb_dim": 300, "dropout": 0.2},
        **{"head_num": 20, "head_dim": 20, "attention_hidden_dim": 200},
        **{"loss": "cross_entropy_loss", "optimizer": "adam", "learning_rate": 1e-4},
        **{"batch_size": 32, "epochs": epochs, "show_step": 10**9, "metrics": ["group_auc"]},
    )
    return NRMSModel(settings, MINDIterator, seed=42)


def train(data: Path, model: Path, epochs: str) -> None:
    write_words(data / "news.tsv", model)
    nrms = new_model(model, int(epochs))
    nrms.run_eval = lambda *_: {}  # It stops nothing early, and would only add to the time.
    nrms.fit(*[str(data / "news.tsv"), str(data / "behaviors.tsv")] * 2)
    nrms.model.save_weights(str(model / "weights"))


def load(model: Path) -> Callable:
    nrms = new_model(model, 1)
    nrms.model.load_weights(str(model / "weights"))

    def predict(data: Path) -> tuple:
        *_, scores = nrms.run_fast_eval(str(data / "news.tsv"), str(data / "behaviors.tsv"))
        return len(scores), np.concatenate(scores)

    return predict


main("recommenders", train, load)
