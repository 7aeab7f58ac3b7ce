import csv
import json
import shlex
import shutil
import subprocess
import sys

import pandas as pd
import pytest

from rec_tag.cli.main import main
from rec_tag.data.io.predictions import write_predictions
from rec_tag.registry import entries
from rec_tag.testing.planted import planted
from tests.click_files import as_mind, write_mind


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda command: (main(shlex.split(command)), *capsys.readouterr())


@pytest.fixture(scope="module")
def saved(trained, tmp_path_factory):
    return trained("rnn").save(tmp_path_factory.mktemp("saved")).parent


def test_help_imports_no_heavy_library():
    script = (
        "import sys\nfrom rec_tag.cli.main import main\n"
        "try: main(['train', 'rnn', '--help'])\n"
        "except SystemExit: print({'tensorflow', 'keras', 'sklearn'} & set(sys.modules))"
    )
    out = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout
    assert "--cell rnn|gru|lstm" in out and out.endswith("set()\n")


@pytest.mark.slow
def test_predict_answers_as_python_does(trained, tmp_path):
    model, rows = trained("classifier"), planted("classification").test[:3]
    rows.to_csv(tmp_path / "new.csv", index=False)
    arguments = ["predict", str(model.save(tmp_path / "model")), "--data=new.csv", "--out=-"]
    script = f"import rec_tag.cli.main as m; m.main({arguments})"
    lines = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path).splitlines()
    scores = [json.loads(line)["score"] for line in lines]
    assert scores == pytest.approx(model.predict(rows)["score"].tolist(), abs=1e-4)


def test_the_main_job_is_quiet_and_says_what_it_did(tmp_path, tiny_bert, monkeypatch):
    monkeypatch.delenv("TF_CPP_MIN_LOG_LEVEL")
    options = f"rnn --cell lstm --units 8 --epochs 1 --pretrain-epochs 0 --encoder {tiny_bert}"
    command = [sys.executable, "-m", "rec_tag.train", *options.split()]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    first_words = [line.split()[0] for line in result.stderr.splitlines()]
    reading = ["No", "The", "Read", "151", "Set"]
    expected = [*reading, "Training", "clicks,", "800", *["reranker,"] * 6, "Replayed"]
    assert first_words == expected, result.stderr
    for words in ("generated sample", "untrained cosine", "saved_models/rnn-sample/1", "Next"):
        assert words in result.stdout
    assert [path.name for path in (tmp_path / "saved_models/rnn-sample").iterdir()] == ["1"]


def test_evaluate_prints_one_flat_object(run, saved, trained, tmp_path):
    folder = as_mind(tmp_path / "dev", *planted("click").test)
    status, out, _ = run(f"evaluate {saved} --data dev --json")
    assert status == 0
    printed = json.loads(out)
    own = {name: value for name, value in printed.items() if "/" not in name}
    assert own == pytest.approx(trained("rnn").evaluate(folder))
    assert {"auc", "mrr", "ndcg@5", "ndcg@10", "auc_pooled"} <= set(own)
    assert any(name.endswith("/auc") for name in printed)


def test_train_prints_one_flat_object_with_the_baselines(run):
    status, out, err = run("train naive_bayes --json")
    printed = json.loads(out)
    assert status == 0 and printed["accuracy"] > printed["most_frequent_class/accuracy"]
    assert err.index("rec-tag serve saved_models/naive_bayes-sample") < err.index("docker run")


def test_predict_writes_a_line_per_impression(run, saved, tmp_path):
    write_mind(tmp_path / "new", ["b\tU\t2\tN1\tN2 N3", "a\tU\t1\t\tN4"])
    assert run(f"predict {saved} --data new --out out/scores.jsonl")[0] == 0
    rows = [json.loads(line) for line in (tmp_path / "out/scores.jsonl").read_text().splitlines()]
    assert [(row["id"], row["candidates"], len(row["scores"])) for row in rows] == [
        ("b", ["N2", "N3"], 2),
        ("a", ["N4"], 1),
    ]


def test_predict_in_a_pipe_answers_each_line_as_it_arrives(trained, tmp_path):
    texts = ["rocket and moon", "", "soup, pasta"]
    command = [sys.executable, "-m", "rec_tag.predict", trained("svm").save(tmp_path)]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([*command, "--data", "-", "--out", "-"], text=True, **pipes) as process:
        for text, score in zip(texts, trained("svm").predict(texts)["score"], strict=True):
            print(text, file=process.stdin, flush=True)
            assert json.loads(process.stdout.readline())["score"] == pytest.approx(score, abs=1e-5)
        process.stdout.close()  # As `head` does.
        print("one too many", file=process.stdin, flush=True)
        assert "Error" not in process.stderr.read()
    assert process.returncode == 141


def test_leaderboard_ranks_and_csv_cells_that_stay_text(tmp_path):
    table = pd.DataFrame({"id": ["=1+1", "-1"], "scores": [[0.1, 0.9, 0.5], [1.0]]})
    write_predictions([table], tmp_path / "ranks.txt")
    assert (tmp_path / "ranks.txt").read_text() == "=1+1 [3,1,2]\n-1 [1]\n"
    write_predictions([table[:1], table[1:]], tmp_path / "scores.csv")
    rows = list(csv.reader((tmp_path / "scores.csv").read_text().splitlines()))
    assert rows[1:] == [["'=1+1", "[0.1, 0.9, 0.5]"], ["-1", "[1.0]"]]


def test_a_lone_version_is_not_refreshed_into_its_parent(run, saved, tmp_path):
    shutil.copytree(saved / "1", tmp_path / "news")
    status, _, err = run("refresh news --items items.csv")
    assert status == 2 and "lone version" in err


def test_models_lists_every_model(run):
    listed = [line.split()[0] for line in run("models")[1].splitlines() if line.startswith(" ")]
    assert listed == [entry.name for entry in entries()]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train rnn --data nowhere", "nowhere does not exist"),
        ("train rnn --cell lsmt", "--cell can't be 'lsmt'. It should be 'rnn', 'gru' or 'lstm'"),
        ("train rnn --history 0", "--history can't be '0'"),
        ("train rnn --learning-rate nan", "--learning-rate can't be 'nan'"),
        ("train rnn --seed -1", "--seed can't be -1"),
        ("train rnn --layers 2", "--layers"),
        ("train rnn --out items.csv/model", "items.csv is a file"),
        ("train rnn --items items.csv", "no data"),
        ("train rnn --data items.csv --items items.csv", "items.csv has no column 'user'"),
        ("train lstm", "rnn --cell lstm"),
        ("train nrsm", "Did you mean 'nrms'"),
        ("evaluate nowhere --data items.csv", "nowhere does not exist"),
        ("evaluate . --data items.csv", "holds no saved model"),
        ("predict . --data items.csv --out items.csv", "would overwrite the input"),
        ("predict . --data . --out items.csv", "would overwrite the input"),
        ("predict . --data . --out events.jsonl", "would overwrite the input"),
        ("predict . --data items.csv --out scores.xlsx", "ends in .jsonl, .csv, .parquet"),
        ("serve nowhere", "nowhere does not exist"),
        ("compare rnn svm", "one task"),
        ("compare rnn:gru", "rnn:cell=gru"),
        ("compare rnn --splits 3", "split by time"),
    ],
)
def test_a_mistake_gets_one_message_and_leaves_nothing(run, tmp_path, command, message):
    (tmp_path / "items.csv").write_text("item,title\na,A title\n")
    status, out, err = run(command)
    assert (status, out) == (2, "")
    assert message in err and err.startswith("error: ") and err.count("\n") == 1
    assert [path.name for path in tmp_path.iterdir()] == ["items.csv"]
