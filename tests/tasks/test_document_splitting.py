import numpy as np
import pandas as pd
import pytest

from rec_tag.data.read_options import ReadOptions
from rec_tag.errors import DataError
from rec_tag.models.documents.batches import MIN_STEPS, BatchSource
from rec_tag.tasks import TASKS
from rec_tag.tasks.documents import splitting
from rec_tag.tasks.documents.folds import fold_numbers
from rec_tag.tasks.documents.serving import input_names
from rec_tag.text.words import split_words

TAGS, CLASSES = TASKS["tagging"], TASKS["classification"]


def read(task, labels, texts=None):
    texts = texts or [f"text {row}" for row in range(len(labels))]
    return task.read(pd.DataFrame({"text": texts, "label": labels}), ReadOptions())


def test_tags_are_numbered_by_frequency_and_parts_share_the_numbers():
    corpus = read(TAGS, [["b", "z"], ["z"], ["a", "z", "b"]])
    assert corpus.names == ("z", "b", "a")
    part = corpus.take(np.array([1, 0]))
    assert part.labels.toarray().tolist() == [[1, 0, 0], [1, 1, 0]]
    assert part.counts.tolist() == [2, 1, 0]


def test_the_cut_is_seeded_and_stratified():
    corpus = read(CLASSES, ["a"] * 300 + ["b"] * 99 + ["c"])
    first, again, other = (CLASSES.split(corpus, None, seed) for seed in (0, 0, 1))
    assert np.abs(first.valid.counts - [30, 10, 0]).max() <= 1
    assert (len(first.valid), first.train.counts[2]) == (40, 1)
    assert CLASSES.fingerprint(first.valid) == CLASSES.fingerprint(again.valid)
    assert CLASSES.fingerprint(first.valid) != CLASSES.fingerprint(other.valid)


def test_duplicates_stay_together():
    texts = [form.format(n) for n in range(50) for form in ("text {}", " Text  {}")]
    corpus = read(TAGS, [["a"], ["b"]] * 50, texts)
    rng = np.random.default_rng(0)
    for part in (
        splitting.held_out_rows(corpus, 0.1, rng, False),
        fold_numbers(corpus.groups, corpus.classes, 5, rng),
    ):
        assert part.any()
        assert (part[::2] == part[1::2]).all()


def test_a_comparison_holds_out_three_tenths_and_forgets_their_own_tags():
    split = CLASSES.hold_out(read(CLASSES, ["a"] * 70 + ["b"] * 30), 0)
    assert split.valid.counts.tolist() == [21, 9]
    assert len(TAGS.hold_out(read(TAGS, [[tag] for tag in "abcdefghij"]), 0).train.names) == 7


def test_folds_are_stratified():
    corpus = read(CLASSES, ["a"] * 20 + ["b"] * 10)
    fold = fold_numbers(corpus.groups, corpus.classes, 5, np.random.default_rng(0))
    assert [corpus.take(fold == n).counts.tolist() for n in range(5)] == [[4, 2]] * 5


def test_validation_data_is_capped(monkeypatch):
    monkeypatch.setattr(splitting, "MAX_VALID_ROWS", 3)
    assert len(TAGS.split(read(TAGS, [["a"]] * 400), None, 0).valid) == 3


@pytest.mark.parametrize(("labels", "message"), [("ab", "too small"), ("aa", "only the class")])
def test_too_little_data_is_named(labels, message):
    with pytest.raises(DataError, match=message):
        CLASSES.split(read(CLASSES, list(labels), ["same", "Same"]), None, 0)


def test_a_users_validation_data_takes_the_training_numbers(caplog):
    valid = read(TAGS, [["B"], ["new"]], ["TEXT 0", "other"])
    split = TAGS.split(read(TAGS, [["a", "b"], ["a"]]), valid, 0)
    assert "1 of the 2 texts" in caplog.text
    assert split.valid.classes.tolist() == [1, -1]
    joined = TAGS.join(split)
    assert (joined.names, joined.counts.tolist()) == (("a", "b", "new"), [2, 2, 1])


def test_an_epoch_has_every_row_equally_often_in_batches_of_like_length():
    corpus = read(CLASSES, ["a"] * 42, ["word " * (row + 1) for row in range(42)])
    epoch = BatchSource(corpus, split_words).shuffled(np.random.default_rng(0), 4)["rows"]
    assert len(epoch) >= MIN_STEPS * 4
    assert np.bincount(epoch).tolist() == [2] * 42
    assert np.ptp(epoch[:80].reshape(-1, 4), axis=1).max() <= 5


def test_input_names():
    assert input_names(["Post Title", "body"]) == ["post_title", "body"]
    for columns in (["标题", "body"], ["a b", "a-b"], ["title", "raw bytes"]):
        assert input_names(columns) == ["column_1", "column_2"]
