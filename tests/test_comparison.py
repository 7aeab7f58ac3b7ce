import pandas as pd
import pytest

import rec_tag
from rec_tag.cli.main import main
from rec_tag.comparison import recipes
from rec_tag.models import Svm
from rec_tag.registry import parse_spec
from rec_tag.report.comparison import Comparison
from rec_tag.tasks import TASKS
from rec_tag.testing.planted import planted
from tests.click_files import as_mind


def test_specs():
    assert parse_spec("rnn") == ("rnn", {})
    assert parse_spec("dnn:units=8,4:batch-size=2") == ("dnn", {"units": "8,4", "batch_size": "2"})


def test_an_option_that_a_stack_lacks_is_its_latest_members():
    _, options = parse_spec("stack:members=svm:cost=2,kim_cnn:widths=2,3:folds=3")
    assert options == {"members": "svm:cost=2,kim_cnn:widths=2,3", "folds": "3"}


def test_shared_options_reach_a_stacks_members():
    spec = "stack:members=svm,kim_cnn,bow_mlp:epochs=5"
    [stack] = recipes._entrants([spec], {"epochs": 1, "widths": (2, 3)}, None)
    _, cnn, mlp = stack.recipe.recipes().values()
    assert (cnn.epochs, cnn.widths, mlp.epochs) == (1, (2, 3), 5)
    with pytest.raises(rec_tag.OptionError, match="None of these models has the option 'epochs'"):
        rec_tag.compare(["stack"], epochs=1)


def test_a_recipe_is_named_by_the_options_that_it_sets():
    entrants = recipes._entrants([Svm(ngrams=(1, 1)), Svm, "svm"], {"cost": 2}, None)
    assert [entrant.spec for entrant in entrants] == ["svm:ngrams=1,1", "svm"]
    assert entrants[0].recipe == Svm(ngrams=(1, 1), cost=2)


def test_a_baseline_may_lack_metrics():
    rows = {
        "model": {"auc": 0.7, "auc_low": 0.6, "auc_high": 0.8, "mrr": 0.3},
        "partial": {"mrr": 0.4},
    }
    table = Comparison.of(pd.DataFrame(rows).T.assign(differs_from_best=False), TASKS["click"])
    assert table.summary().to_numpy().tolist() == [
        ["model", "0.700 (0.600-0.800)", "0.300", "best"],
        ["partial", "-", "0.400", "-"],
    ]
    assert [label.get_text() for label in table.plot().get_yticklabels()] == ["model"]


def test_a_failed_model_is_shown_and_loses_nothing(tiny_bert, tmp_path, capsys):
    as_mind(tmp_path, *planted("click").test)
    models = ["dnn:units=8,pretrain_epochs=0", "dnn:encoder=/no/such/folder"]
    options = f"--data {tmp_path} --encoder {tiny_bert} --epochs 1"
    assert main(["compare", *models, *options.split()]) == 0
    _, weak, failed, baseline, *notes = capsys.readouterr().out.splitlines()
    assert weak.startswith(models[0]) and weak.endswith("worse")
    assert failed.startswith(models[1]) and failed.endswith("failed")
    assert baseline.startswith("untrained cosine") and baseline.endswith("best")
    assert "/no/such/folder" in notes[-1]


@pytest.mark.parametrize(("task", "name"), [("tagging", "ovr_svm"), ("classification", "svm")])
def test_a_row_is_the_mean_of_its_seeds_on_the_test_data(task, name):
    data = planted(task)
    # Wrong labels on many rows make the seeds differ.
    train = data.train.assign(labels=[*data.train["labels"][:200], *data.train["labels"][:300]])
    table = rec_tag.compare([name], train, test=data.test, repeats=2, verbose=False)
    models = [rec_tag.fit(name, train, seed=seed, verbose=False) for seed in (0, 1)]
    metric, row = models[0].metric, table.iloc[0]
    assert row[metric] == pytest.approx(sum(m.evaluate(data.test)[metric] for m in models) / 2)
    assert row[f"{metric}_low"] <= row[metric] <= row[f"{metric}_high"]
    assert table["differs_from_best"].tolist() == [False, True]
    assert row["seconds"] > 0 and pd.isna(row["error"])


def test_splits_are_shared_and_go_on_after_an_interruption(monkeypatch):
    learn, seen = recipes.learn, []

    def interrupted_once(entry, recipe, split, *rest):
        seen.append((entry.name, sorted([*split.train.documents.ids, *split.valid.documents.ids])))
        if len(seen) == 3:
            raise KeyboardInterrupt
        return learn(entry, recipe, split, *rest)

    monkeypatch.setattr(recipes, "learn", interrupted_once)
    data = planted("classification")
    arguments = (["svm", "naive_bayes"], pd.concat([data.train, data.test]))
    with pytest.raises(KeyboardInterrupt):
        rec_tag.compare(*arguments, splits=2, verbose=False)
    table = rec_tag.compare(*arguments, splits=2, verbose=False)
    names, rows = zip(*seen, strict=True)
    assert names == ("svm", "naive_bayes", "svm", "svm", "naive_bayes")
    assert rows[0] == rows[1] != rows[3] == rows[4] and len(rows[0]) == 420
    assert (table["accuracy"][:2] > 0.7).all()


def test_validation_and_test_data_are_read_as_evaluate_reads_them():
    posts = pd.DataFrame(
        {"title": [f"{word} {n}" for n in range(200) for word in ("seoul", "pan")], "body": "a"}
    ).assign(tags=["Korea, South|war", "cast iron|war"] * 200)
    other = pd.DataFrame(
        {"title": ["seoul", "pan", ""], "tags": ["Korea, South", "cast iron", "war"]}
    ).assign(body="")
    model = rec_tag.fit("ovr_svm", posts, valid=other, verbose=False)
    assert model.metrics == model.evaluate(other)
    assert model.metrics["recall@3"] == 2 / 3  # The empty text gets no tag.
    table = rec_tag.compare(["ovr_svm"], posts, test=other, verbose=False)
    assert table.loc[0, ["recall@3_low", "recall@3", "p_value"]].tolist() == [0, 2 / 3, 1]


def test_saved_models_are_scored_as_they_are(trained, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    data = planted("classification")
    shifted = data.train.assign(labels=data.train["labels"].shift(1, fill_value="space"))
    good, bad = trained("svm"), rec_tag.fit("naive_bayes", shifted, verbose=False)
    good.save("queues"), bad.save("queues")
    data.test.to_csv("test.csv", index=False)
    monkeypatch.setattr(recipes, "learn", None)

    table = rec_tag.compare(["queues/1", "queues/2"], test="test.csv", report="r.html")
    assert table["model"].tolist() == ["queues/1", "queues/2", "most frequent class"]
    assert table["accuracy"][:2].tolist() == [
        m.evaluate(data.test)["accuracy"] for m in (good, bad)
    ]
    assert table["differs_from_best"].tolist() == [False, True, True]

    assert main(["compare", "queues/1", "queues", "--test", "test.csv"]) == 0
    assert "queues/2: naive_bayes, trained at 20" in capsys.readouterr().out
    for wrong, message in [
        (["queues/1", "svm", "--test=test.csv"], "not both"),
        (["queues/1", "queues/2", "--data=test.csv"], "give --test"),
        (["queues/1", "queues/3", "--test=test.csv"], "queues/3 does not exist"),
    ]:
        assert main(["compare", *wrong]) == 2
        assert message in capsys.readouterr().err


def test_balanced_classes_are_ranked_by_balanced_accuracy():
    data = planted("classification")
    models = ["naive_bayes", "svm:class_weight=balanced"]
    table = rec_tag.compare(models, data.train, test=data.test, verbose=False)
    assert table.attrs["metric"] == "balanced_accuracy"
    assert "balanced_accuracy against the best" in table.summary()
