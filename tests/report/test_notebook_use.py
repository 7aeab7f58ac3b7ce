import subprocess
import sys

import pandas as pd
import pytest
import tensorflow as tf
from tensorflow.core.util.event_pb2 import Event

import rec_tag
from rec_tag.testing.planted import planted

ITEMS = planted("click").test[1]


@pytest.mark.parametrize("name", ["svm", "ovr_svm"])
def test_the_telling_word_explains_a_label(trained, name):
    explanation = trained(name).explain("Today again some Pasta, <i>very</i> 1<2", top_k=1)
    assert explanation.iloc[0][["target", "part"]].tolist() == ["food", "pasta"]
    assert explanation["weight"][0] > 3 * explanation["weight"][1:].abs().max()
    drawn = explanation._repr_html_()
    assert ">Pasta</span>" in drawn and "<i>" not in drawn


def test_a_clicks_weight_is_the_fall_in_the_score_without_it(trained):
    model, history = trained("rnn"), ITEMS["item"][:3].tolist()
    explanation = model.explain(history, top_k=1).set_index("part")
    [target] = model.recommend(history, top_k=1)["item"]
    whole, without = (
        model.recommend(clicks, top_k=100).set_index("item")["score"][target]
        for clicks in (history, history[::2])
    )
    assert set(explanation["target"]) == {target}
    assert explanation["weight"][history[1]] == pytest.approx(whole - without, abs=1e-4)


def test_precision_and_recall_by_threshold_include_the_models_own_cut(trained):
    model, posts = trained("ovr_svm:threshold=0.4"), planted("tagging").test
    curve, metrics = model.precision_recall(posts), model.evaluate(posts)
    own = curve.iloc[(curve["threshold"] - 0.4).abs().idxmin()]
    assert own["precision"] == pytest.approx(metrics["set_precision"], abs=0.01)
    assert own["recall"] == pytest.approx(metrics["set_recall"], abs=0.01)


def test_a_model_shows_as_a_table_and_a_plot(trained):
    model = trained("svm")
    assert f"{model.metrics['macro_f1']:.4f}" in model._repr_html_()
    assert model.plot().patches[0].get_height() == model.metrics["accuracy"]


def test_tensorboard_gets_the_curves(tmp_path):
    rows = planted("classification").train
    model = rec_tag.fit("bow_mlp", rows, epochs=2, tensorboard=tmp_path, verbose=False)
    [file] = (tmp_path / "validation").iterdir()
    events = map(Event.FromString, tf.data.TFRecordDataset(str(file)).as_numpy_iterator())
    values = [tf.make_ndarray(value.tensor) for event in events for value in event.summary.value]
    assert values == pytest.approx(model.history["valid"].tolist())


def test_importing_changes_no_global_setting():
    script = """
import csv, logging, os, random, sys, warnings, numpy, pandas, pyarrow.parquet
def state():
    root = logging.root
    return repr((os.environ, warnings.filters, root.level, root.handlers, random.getstate(),
                 numpy.geterr(), pandas.describe_option(_print_desc=False), csv.field_size_limit()))
before = state()
import rec_tag
assert state() == before and not {"tensorflow", "matplotlib"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.slow
def test_twenty_models_take_little_more_memory_than_five(tiny_bert):
    script = f"""
import gc, resource, rec_tag
for seed in range(20):
    rec_tag.fit("kim_cnn", encoder={tiny_bert!r}, epochs=1, seed=seed, verbose=False)
    gc.collect()
    print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024)
"""
    run = subprocess.run([sys.executable, "-c", script], stdout=subprocess.PIPE, check=True)
    megabytes = list(map(int, run.stdout.split()))
    assert megabytes[-1] < 1.1 * megabytes[4], megabytes


def test_an_explanation_weighs_the_words_that_the_model_reads(trained):
    column = pd.Series(["a", "vector<pasta> किताब 🙂 &amp;lt;"])
    explanation = trained("svm").explain(column[1:])
    assert explanation["part"][0] == "pasta"
    assert set(explanation["part"]) == {"vector", "pasta", "किताब", "🙂", "lt"}
