"""Near-copies, --group and --time-column."""

import itertools

import numpy as np
import pandas as pd
import pytest

import rec_tag
from rec_tag.data.read_options import ReadOptions
from rec_tag.errors import DataError, OptionError
from rec_tag.estimators import TextClassifier
from rec_tag.metrics.intervals import wilson_interval
from rec_tag.tasks import TASKS
from rec_tag.tasks.documents.folds import held_out_folds
from rec_tag.tasks.documents.near_copies import near_copy_clusters

TAGS, CLASSES = TASKS["tagging"], TASKS["classification"]
WORDS = np.array(["".join(letters) for letters in itertools.product("bdgkmprt", "aeiou", repeat=2)])


def sentences(count, words=8):
    return [" ".join(row) for row in np.random.default_rng(0).choice(WORDS, (count, words))]


def rows(count, **columns):
    return pd.DataFrame({"text": sentences(count), "label": np.resize([*"ab"], count), **columns})


def read(table, task=CLASSES, **options):
    return task.read(table, ReadOptions(**options))


def clusters(texts):
    return near_copy_clusters(np.array(texts, object))


CHINESE = [
    "".join(map(chr, row)) for row in np.random.default_rng(0).integers(0x4E00, 0x5200, (200, 12))
]


@pytest.mark.parametrize(
    ("originals", "edit"),
    [
        (sentences(200), "Fwd: Re: {}".format),
        (sentences(200), "Dear support team, {}. Sent from my phone".format),
        (sentences(200, words=3), "Hello, {}!".format),
        (sentences(200, words=300), lambda text: f"{text[:700]} by the way {text[720:]}"),
        (CHINESE, "回复：{}，谢谢".format),
    ],
)
def test_a_copy_joins_its_original_and_no_other_text(originals, edit):
    found = clusters([*originals, *map(edit, originals)])
    assert (found[:200] == found[200:]).all() and len(set(found)) == 200


def test_a_shared_signature_makes_no_copies():
    [signature] = sentences(1, words=60)
    assert len(set(clusters([f"{text} {signature}" for text in sentences(500)[10:]]))) == 490


@pytest.mark.parametrize(
    "texts",
    [
        [" ".join(WORDS[start : start + 12]) for start in range(1000)],
        [f"move {a} from {b} to {c}" for a, b, c in itertools.product(*WORDS[:30].reshape(3, 10))],
    ],
)
def test_small_differences_do_not_chain(texts):
    assert np.bincount(clusters(texts)).max() <= 20


def test_the_template_of_a_class_is_validated_as_separate_texts():
    forms = dict(zip("ab", sentences(2, words=40), strict=True))
    table = rows(40)
    table["text"] = [f"{forms[label]} {row}" for row, label in enumerate(table["label"])]
    assert len(CLASSES.split(read(table), None, 0).pooled.valid) == 40


def test_texts_are_compared_as_the_model_reads_them():
    table = rows(3).assign(text=["<p>ref 815654327</p>", "REF 521703997", "ref 12"])
    first, second, third = read(table).duplicates
    assert first == second != third


def test_copies_do_not_flatter_validation_or_narrow_its_interval():
    table = rows(150)
    forms = ("{}", "Re: {}", "Hi, {}", "{} Thanks")
    copies = pd.concat([table.assign(text=table["text"].map(form.format)) for form in forms])
    metrics = rec_tag.fit("naive_bayes", copies, verbose=False).metrics
    assert metrics["accuracy"] < 0.62  # The labels are arbitrary.
    assert metrics["accuracy_low"] == wilson_interval(metrics["accuracy"], 150)[0]


@pytest.mark.parametrize("task", [TAGS, CLASSES])
@pytest.mark.parametrize("size", [1, 3, 50])
def test_a_group_stays_on_one_side_of_every_split(task, size):
    corpus = read(rows(600, customer=np.arange(600) // size), task, group="customer")
    outer = task.hold_out(corpus, 0)
    inner = task.split(outer.train, None, 0)
    folds = held_out_folds(inner.train, 5, np.random.default_rng(0))
    pairs = [(each.train, each.valid) for each in (outer, *getattr(inner, "folds", [inner]))]
    for train, test in [*pairs, *(map(inner.train.take, fold) for fold in folds)]:
        assert len(test) and set(train.documents.groups).isdisjoint(test.documents.groups)


def test_an_empty_cell_is_no_group_and_copies_join_small_groups():
    table = rows(6, customer=["x", " x", "y", "", None, "z"])
    table.loc[2, "text"] = table.loc[0, "text"].upper()
    assert pd.factorize(read(table, group="customer").groups)[0].tolist() == [0, 0, 0, 1, 2, 3]


def test_a_text_that_everyone_sends_neither_joins_all_the_groups_nor_is_tested():
    table = rows(600, customer=np.arange(600) // 30)
    table.loc[::30, "text"] = "Thanks!"
    corpus = read(table, group="customer")
    split = CLASSES.hold_out(corpus, 0)
    assert (len(split.train), len(split.valid)) == (14 * 30, 6 * 29)


@pytest.mark.parametrize("seed", range(5))
def test_one_large_group_does_not_decide_the_metric(seed):
    corpus = read(rows(900, customer=np.maximum(np.arange(900), 200)), group="customer")
    for split in (CLASSES.split(corpus, None, seed), CLASSES.hold_out(corpus, seed)):
        assert "200" not in split.valid.documents.groups
    small = CLASSES.split(corpus.take(np.arange(300)), None, seed)
    assert len(small.pooled.valid) == 99


def test_a_class_inside_one_group_stays_in_training():
    table = rows(100, customer=np.arange(100) // 10)
    table.loc[[15, 25, 35], "label"] = ["c", "d", "e"]
    corpus = read(table, group="customer")
    assert all(CLASSES.hold_out(corpus, seed).train.counts.all() for seed in range(10))


def dated(count):
    days = np.random.default_rng(0).permutation(count)
    return rows(count, sent=pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D"))


@pytest.mark.parametrize(("count", "latest", "refit"), [(500, 50, False), (100, 30, True)])
def test_the_latest_rows_validate_whatever_the_seed(count, latest, refit):
    table = dated(count)
    spelled = table.assign(sent=table["sent"].dt.strftime("%d/%m/%Y"))
    for seed in (0, 1):
        split = CLASSES.split(read(spelled, time_column="sent"), None, seed)
        assert set(split.valid.documents.ids) == set(table["sent"].nlargest(latest).index)
        assert split.needs_refit == refit and len(CLASSES.join(split)) == count


def test_a_late_copy_of_an_early_text_and_a_row_with_no_time_are_learned_from():
    table = dated(500).sort_values("sent", ignore_index=True)
    table.loc[499, "text"] = f"Re: {table.loc[0, 'text']}"
    table.loc[498, "sent"] = None
    split = TAGS.split(read(table, TAGS, time_column="sent"), None, 0)
    assert split.valid.documents.ids.tolist() == [*range(448, 498)]


def test_a_class_that_only_the_latest_rows_have_is_saved_and_neither_column_is_needed(tmp_path):
    table = dated(500).sort_values("sent").assign(customer=np.arange(500) // 2 * 2 - 1)
    table["customer"] = table["customer"].where(np.arange(500) < 100)
    table.iloc[-10:, :2] = [[f"brand new {text}", "new"] for text in table["text"][-10:]]
    table = table.rename(columns={"text": "message", "label": "queue"})
    options = {"time_column": "sent", "group": "customer", "out": tmp_path, "verbose": False}
    rec_tag.fit("naive_bayes", table, **options)
    model = rec_tag.load(tmp_path)
    assert model.evaluate(table[["message", "queue"]][-10:])["accuracy"] == 1


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"group": "missing"}, DataError, "no column 'missing'.*--group"),
        ({"group": "same"}, DataError, "the same cell"),
        ({"time_column": "same"}, DataError, "no two different times"),
        ({"time_column": "label"}, DataError, "'a' in column label is not a time"),
        ({"date_order": "day-first"}, OptionError, "need --time-column"),
    ],
)
def test_a_column_that_cannot_split_is_named(options, error, message):
    with pytest.raises(error, match=message):
        read(rows(4, same="2020-01-01"), **options)


def test_a_users_validation_data_is_checked_for_shared_groups(caplog):
    options = ReadOptions(group="customer")
    table = rows(8, customer=[*"aabbbccd"])
    train = CLASSES.read(table[:4], options)
    CLASSES.split(train, CLASSES.read_eval_data(train, table[4:], options), 0)
    assert "1 values of --group" in caplog.text


def test_a_past_with_one_class_is_refused():
    table = dated(20).sort_values("sent").assign(label=["a"] * 18 + ["b"] * 2)
    with pytest.raises(DataError, match="all have one class"):
        CLASSES.split(read(table, time_column="sent"), None, 0)


def test_a_time_column_is_refused_where_something_else_chooses_the_rows():
    with pytest.raises(OptionError, match="not both"):
        rec_tag.fit("svm", dated(9), valid=dated(9), time_column="sent")
    with pytest.raises(OptionError, match="one way only"):
        rec_tag.compare(["svm"], dated(9), splits=2, time_column="sent")


def test_an_estimator_does_not_read_those_columns_as_text():
    table = dated(40).assign(Customer=np.arange(40) // 2)
    estimator = TextClassifier("naive_bayes", group="customer", time_column="sent")
    estimator.fit(table.drop(columns="label"), table["label"])
    assert estimator.model_.service.metadata["inputs"] == ["text"]
