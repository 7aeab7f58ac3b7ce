"""Learning from the columns beside the text. All the data here is generated."""

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf

import rec_tag
from rec_tag.data.io.column_types import parse_numbers
from rec_tag.data.read_options import ReadOptions
from rec_tag.errors import DataError, OptionError
from rec_tag.estimators import TextClassifier
from rec_tag.models.parts.features.cells import CellReader
from rec_tag.models.parts.features.encoding import ColumnEncoder
from rec_tag.ops.hashing import hash_terms
from rec_tag.tasks import TASKS

WORDS = {"billing": ["invoice", "refund", "charge"], "bug": ["crash", "error", "freeze"]}
FEATURES = "seats,plan,customer"


def tickets(count, seed):
    """Above 250 seats a ticket goes to `sales`, and else to the team that its words suggest."""
    rng = np.random.default_rng(seed)
    topics, seats = rng.choice(list(WORDS), count), rng.integers(1, 600, count)
    texts = [
        f"{rng.choice(WORDS[topic])} w{rng.integers(999)} w{rng.integers(999)}" for topic in topics
    ]
    return pd.DataFrame(
        {
            "text": texts,
            "seats": seats,
            "plan": rng.choice(["free", "team", "gold"], count),
            "customer": [f"person {seed}-{row}" for row in range(count)],
            "label": np.where(seats > 250, "sales", topics),
        }
    )


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, table = tmp_path_factory.mktemp("features"), tickets(500, 0)
    table.loc[table.index[table["seats"] > 250][:20], "text"] = ""
    options = {"preset": "fast", "refit": False, "report": folder / "report.html"}
    rec_tag.fit("classifier", table, features=FEATURES, **options).save(folder / "model")
    return folder


@pytest.fixture(scope="module")
def model(folder):
    return rec_tag.load(folder / "model")


def test_a_threshold_is_learned_beside_the_words(model):
    assert model.evaluate(tickets(300, 1))["accuracy"] > 0.97
    rows = pd.DataFrame({"text": "a crash", "seats": ["240", "260", "$1,000,000"], "plan": "new"})
    assert model.predict(rows.assign(customer=None))["label"].tolist() == ["bug", "sales", "sales"]


def test_the_saved_model_passes_over_a_greeting_and_a_quote(model):
    quote = "\n\nOn Monday, Ann wrote:\n> invoice refund charge"
    greeting = "Good morning to you all, and thanks for the refund last spring. "
    scores = model.predict(["crash", "crash" + quote, greeting + "crash"])["score"]
    np.testing.assert_allclose(scores, scores[0], atol=1e-5)


def test_a_row_needs_a_text_or_a_cell(model):
    rows = pd.DataFrame({"text": "", "seats": [400, None], "plan": None, "customer": None})
    assert model.predict(rows)["label"].tolist() == ["sales", None]


def test_without_its_columns_a_model_answers_from_the_text(model):
    texts, empty = tf.constant(["refund", "crash"]), tf.constant(["", "NULL"])
    signatures = model.service.signatures
    plain = signatures["serving_default"](text=texts)["probabilities"].numpy()
    emptied = signatures["by_column"](text=texts, seats=empty, plan=empty, customer=empty)
    np.testing.assert_allclose(emptied["probabilities"], plain, atol=1e-6)
    assert plain[0, 0] > plain[0, 1] and plain[1, 1] > plain[1, 0]
    with pytest.raises(DataError, match="no column 'seats'"):
        model.predict(pd.DataFrame({"text": ["crash"]}))
    with pytest.raises(OptionError, match="can't change"):
        model.predict(tickets(1, 1), features="plan")


def test_explanations_and_the_report_name_the_column_that_counts(model, folder):
    row = {"text": "a crash", "seats": 400, "plan": "free", "customer": "someone"}
    assert model.explain(row)["part"][0] == "seats=400"
    gains = model.service.metadata["features"]["gains"]
    assert gains["seats"] > 0.2 and abs(gains["plan"]) < 0.02
    assert "Other columns" in (folder / "report.html").read_text()


def test_only_common_values_are_stored():
    cells = np.array(["Gold"] * 3 + ["gold | red"] * 2 + ["Ann Lee"] * 9, object)
    records = np.append(np.arange(5), np.zeros(9))  # Ann has sent one text nine times.
    encoder = ColumnEncoder(cells, records, np.zeros((14, 2)), most_values=10)
    assert encoder.index.keys.numpy()[:-1].tolist() == [hash_terms("gold").numpy()]
    absent = encoder(tf.constant([" GOLD", "Ann Lee", "", b"\xff"])).is_absent
    assert absent.numpy().tolist() == [False, True, True, True]


def test_the_graph_reads_numbers_as_the_readers_do():
    cells = ["1,200", "1.5", "-2e3", "12 %", "€ 7", "+3", ".5", "7.", "x", "", "1e999", "inf"]
    numbers, _ = CellReader("number")(tf.constant([*cells, "12,5", "9" * 400]))
    expected = parse_numbers(pd.Series(cells, dtype="str"))
    np.testing.assert_array_equal(numbers, [*expected, 12.5, np.nan])
    flags, _ = CellReader("flag")(tf.constant(["Yes", "1.0", "FALSE"]))
    assert flags.numpy().tolist() == [1, 1, 0]


def test_a_columns_decimal_commas_are_read_with_the_table():
    table = tickets(3, 0).assign(seats=["1,250", "12,5", "1.000"])
    corpus = TASKS["classification"].read(table, ReadOptions(features=("seats",)))
    assert corpus.documents.features["seats"].tolist() == ["1.25", "12.5", "1000.0"]


@pytest.mark.parametrize(
    ("name", "features", "message"),
    [
        ("svm", "plan", "reads only text"),
        ("classifier", "label", "already read"),
        ("classifier", "plna", "no column 'plna'"),
        ("classifier", "note", "holds prose"),
    ],
)
def test_what_cannot_be_a_feature_is_refused(name, features, message):
    with pytest.raises((DataError, OptionError), match=message):
        rec_tag.fit(name, tickets(30, 0).assign(note="a long remark " * 9), features=features)


@pytest.mark.slow
def test_an_estimator_takes_features_and_warns_of_a_giveaway(capsys):
    table = tickets(450, 0)
    X, y = table[["text", "plan"]].assign(team="team " + table["label"]), table["label"]
    estimator = TextClassifier(preset="fast", features=["plan", "team"], verbose=True).fit(X, y)
    assert estimator.score(X, y) == 1
    notes = capsys.readouterr().err
    assert notes.count("nearly gives") == notes.count("column team nearly gives") == 1


@pytest.mark.slow
@pytest.mark.parametrize("options", [{"preset": "fast"}, {"encoder": "none"}])
def test_a_tagger_finds_a_tag_that_only_a_column_shows(options, tmp_path):
    def tagged(count, seed):
        table = tickets(count, seed)
        topics = np.where(table["text"].str.contains("|".join(WORDS["bug"])), "bug", "billing")
        tags = topics + np.where(table["seats"] > 250, "|large", "") + "|t" + table["plan"]
        return table.drop(columns="label").assign(tags=tags)

    trained = rec_tag.fit("tagger", tagged(500, 0), features=FEATURES, max_tags=5, **options)
    trained.save(tmp_path)
    model = rec_tag.load(tmp_path)
    assert model.evaluate(tagged(300, 1))["micro_f1"] > 0.97
    assert model.service.metadata["features"]["gains"]["seats"] > 0.03
