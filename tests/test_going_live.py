"""A training into a folder is checked against the model that is live there."""

import json
import shutil
import threading
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest

import rec_tag
from rec_tag.cli.main import main
from rec_tag.errors import RequirementError
from rec_tag.export import versions
from rec_tag.export.manifest import MANIFEST, Manifest
from rec_tag.publishing import checks
from rec_tag.testing.planted import planted
from tests.quick import quick_options

ROWS, VALID = planted("classification").train, planted("classification").test
SHIFTED = ROWS.assign(labels=np.roll(ROWS["labels"], 1))


def fit(data, out, model="naive_bayes", **options):
    return rec_tag.fit(model, data, out=out, verbose=False, **options)


def names(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    return fit(ROWS, tmp_path_factory.mktemp("first"), valid=VALID).path


@pytest.fixture
def base(first, tmp_path):
    """A base path whose live model has learned from ROWS."""
    return shutil.copytree(first.parent, tmp_path / "model")


def test_shifted_labels_are_refused_and_kept_aside_until_forced(base, tmp_path, capsys):
    SHIFTED.to_csv(tmp_path / "shifted.csv", index=False)
    command = ["train", "svm", f"--data={tmp_path}/shifted.csv", f"--out={base}", "--keep=1"]
    assert main(command) == 3
    message = capsys.readouterr().err
    assert "guessing would get" in message and "--force" in message
    assert names(base) == ["1", "rejected"]
    assert rec_tag.load(base).manifest.model == "naive_bayes"
    assert rec_tag.load(base / "rejected").manifest.model == "svm"

    assert main([*command, "--force"]) == 0
    assert names(base) == ["1", "2", "rejected"]


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (ROWS[:240], "from 240 rows, and the live model from 500"),
        (
            pd.concat([ROWS[ROWS["labels"].isin(ROWS["labels"].unique()[:2])]] * 3),
            "lacks 3 of the live model's 5 labels",
        ),
    ],
)
def test_most_of_the_data_or_labels_gone(base, data, reason):
    with pytest.raises(RequirementError, match=reason):
        fit(data, base)


def test_a_live_model_that_does_not_record_its_rows_is_guarded_too(base):
    manifest = json.loads((base / "1" / MANIFEST).read_text())
    del manifest["rows"], manifest["trained_at"], manifest["validation_rows"]
    (base / "1" / MANIFEST).write_text(json.dumps(manifest))
    with pytest.raises(RequirementError, match="the live model from 500"):
        fit(ROWS[:100], base)


def test_tune_is_checked_too(base):
    with pytest.raises(RequirementError, match="--force"):
        rec_tag.tune("naive_bayes", SHIFTED, time="1s", out=base, verbose=False)


def test_a_model_of_other_labels_is_not_judged_by_the_live_one(base):
    assert fit(SHIFTED.assign(labels=SHIFTED["labels"] + "2"), base).path.name == "2"


def test_a_damaged_live_version_does_not_block_its_repair(base):
    (base / "1" / "saved_model.pb").write_bytes(b"damaged")
    assert fit(ROWS, base).path.name == "2"


def test_a_clear_loss_on_valid_is_refused_only_with_the_same_options(base):
    one, other = ROWS["labels"].unique()[:2]
    swapped = ROWS.replace({"labels": {one: other, other: one}})
    with pytest.raises(RequirementError, match=r"On --valid, .* paired test of 100 rows"):
        fit(swapped, base, valid=VALID)
    assert fit(swapped, base, "svm", valid=VALID).path.name == "2"


@pytest.mark.parametrize(("learned", "refit"), [(400, True), (600, False)], ids=["refit", "leak"])
def test_a_live_model_gets_no_credit_for_validation_rows_that_it_learned(tmp_path, learned, refit):
    rng = np.random.default_rng(0)
    rows = pd.concat([ROWS, VALID], ignore_index=True)
    # Only a model that has seen a row can know its random label, from the word that it alone has.
    words = ["".join(rng.choice(list("abcdefgh"), 9)) for _ in range(len(rows))]
    rows["text"] += [f" {word} {word} {word}" for word in words]
    rows["labels"] = rows["labels"].mask(rng.random(600) < 0.4, rng.permutation(rows["labels"]))
    options = {"model": "svm", "valid": rows[400:], "refit": refit, "keep_single_terms": True}
    live, new = (fit(rows[:count], tmp_path, **options) for count in (learned, 400))
    assert live.evaluate(rows[400:])["accuracy"] > new.metrics["accuracy"] + 0.15
    assert new.path.name == "2"


def scoring(trained, rows, largest, accuracy, balanced=None, coverage=1.0):
    """A classifier's results, where the largest of five classes has that share of the rows."""
    metrics = {"accuracy": accuracy, "balanced_accuracy": balanced or accuracy}
    metrics |= {"coverage": coverage, "precision": accuracy / max(coverage, 1e-9)}
    manifest = replace(
        trained.manifest,
        metrics=metrics,
        baselines={"most frequent class": {"accuracy": largest, "balanced_accuracy": 0.2}},
        validation_rows=rows,
        options={"min_precision": 0.95} if coverage < 1 else {},
    )
    return type(trained)(manifest, trained.service)


@pytest.mark.parametrize(
    ("rows", "largest", "live", "new", "collapsed"),
    [
        (1000, 0.2, [0.9], [0.21], True),
        (3, 0.2, [0.9], [0.21], False),  # Too few rows to tell.
        (1000, 0.2, [0.9], [0.5], False),  # A weaker model, or harder data.
        (200, 0.95, [0.985, 0.85], [0.95, 0.2], True),  # It knows only the largest class.
        (200, 0.95, [0.985, 0.85], [0.97, 0.6], False),
        (1000, 0.2, [0.9], [0.097, 0.097, 0.1], False),  # It answers only where it is sure.
        (1000, 0.2, [0.7, 0.7, 0.73], [0.097, 0.097, 0.1], True),  # It used to be sure of most.
        (1000, 0.2, [0.7, 0.7, 0.73], [0.5, 0.5, 0.52], False),
        (1000, 0.2, [0.7, 0.7, 0.73], [0.0, 0.0, 0.0], True),
        (1000, 0.2, [0.7, 0.7, 0.73], [0.001, 0.001, 0.001], True),  # One lucky answer.
    ],
)
def test_a_collapse_is_most_of_the_lead_lost(trained, rows, largest, live, new, collapsed):
    new, live = (scoring(trained("svm"), rows, largest, *each) for each in (new, live))
    assert any(checks.collapsed_score(new, live)) == collapsed


def test_a_tagger_of_shifted_tags_is_refused(trained, tmp_path):
    trained("ovr_svm").save(tmp_path)
    posts = planted("tagging").train
    with pytest.raises(RequirementError, match=r"precision@1 .* guessing would get"):
        fit(posts.assign(labels=np.roll(posts["labels"], 1)), tmp_path, "ovr_svm")


def test_keep_spares_the_last_version_of_the_previous_training(base):
    rec_tag.load(base).save(base)
    model = fit(ROWS, base, keep=1)
    assert names(base) == ["2", "3"]
    model.save(base, keep=1)
    assert names(base) == ["2", "4"]
    fit(ROWS, base, keep=1)
    assert names(base) == ["4", "5"]


def test_no_version_is_added_while_another_thread_publishes(tmp_path):
    saving = threading.Thread(target=versions.add_version, args=(tmp_path, lambda folder: None))
    with versions.locked(tmp_path):
        saving.start()
        saving.join(0.3)
        assert versions.add_version(tmp_path, lambda folder: None).name == "1"
    saving.join()
    assert names(tmp_path) == ["1", "2"]


def test_the_manifest_says_when_and_on_what(first, base):
    before = datetime.now(UTC)
    again = Manifest.read(fit(ROWS, base, seed=1).path)
    changed = Manifest.read(fit(ROWS[1:], base).path)
    assert before <= datetime.fromisoformat(again.trained_at) <= datetime.now(UTC)
    assert (again.rows, again.validation_rows, changed.rows) == (500, 50, 499)
    assert Manifest.read(first).data_fingerprint == again.data_fingerprint
    assert changed.data_fingerprint != again.data_fingerprint


@pytest.mark.slow
def test_a_growing_click_log_passes_and_a_truncated_one_does_not(tmp_path, tiny_bert, monkeypatch):
    (earlier, items), (events, _) = planted("click").train, planted("click").test
    name, options = quick_options("dnn", tiny_bert)
    live = fit((earlier, items), tmp_path, name, **options)

    task, paired = type(live.task), []
    assess_together = task.assess_together
    monkeypatch.setattr(
        task, "assess_together", lambda *given: paired.append(given[2]) or assess_together(*given)
    )
    grown = fit((events, items), tmp_path, name, **options)
    assert (grown.path.name, grown.manifest.rows) == ("2", len(events))
    [(rows, _)] = paired
    assert rows.times.min() > earlier["time"].max().timestamp()

    with pytest.raises(RequirementError, match="rows, and the live model from"):
        fit((events.sort_values("time")[: len(events) // 4], items), tmp_path, name, **options)

    both = rec_tag.compare([tmp_path / "1", tmp_path / "2"], test=(events, items), verbose=False)
    assert both["catalogue_ndcg@10"][:2].notna().all()
