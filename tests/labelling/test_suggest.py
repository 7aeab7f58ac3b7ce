import numpy as np
import pandas as pd
import pytest

import rec_tag
from rec_tag.data.documents.reader import read_documents
from rec_tag.data.read_options import ReadOptions
from rec_tag.labelling.suggest import varied
from rec_tag.testing.planted import planted


@pytest.mark.parametrize("name", ["svm", "ovr_svm"])
def test_it_picks_new_uncertain_rows(trained, name):
    model = trained(name)
    rows = planted(model.task.name).test.drop(columns="labels")
    copies = pd.concat([rows, rows.assign(text=rows["text"] + " ok")]).reset_index(drop=True)
    pool = pd.concat([copies, pd.DataFrame({"text": [" "]})]).set_axis(range(1000, 799, -1))
    picked = model.suggest(pool, 8, exclude=rows[:30])

    assert list(picked) == ["text", "suggested", "score"]
    assert picked["text"].equals(pool["text"][picked.index])
    originals = set(picked["text"].str.removesuffix(" ok"))
    assert len(originals) == 8 and originals <= set(rows["text"][30:])
    answers = model.predict(pool)
    assert picked["suggested"].equals(answers.iloc[:, 1][picked.index])
    if name == "svm":
        assert model.suggest(pool, 2)["score"].max() < answers["score"].median()


@pytest.mark.parametrize("most", [200, 2])
def test_each_kind_of_row_is_picked_once(most, monkeypatch):
    monkeypatch.setattr("rec_tag.labelling.suggest.MAX_CLUSTERS", most)
    kinds = np.repeat([0, 1, 2, 3], [17, 3, 3, 17])
    texts = np.array(["red fox", "blue sky", "red fox", "blue sky"], object)[kinds]
    chosen = varied(texts, kinds[:, None] // 2, np.ones((40, 1)), 4)
    assert sorted(kinds[chosen]) == [0, 1, 2, 3]


def test_the_file_goes_back_into_training(trained, run):
    rows = planted("classification").test
    rows.assign(source="mail").to_csv("pool.csv", index=False)
    command = f"suggest {trained('svm').save('model')} --data pool.csv --count 60"
    assert run(f"{command} --out round-1.csv")[0] == 0
    assert "only 40" in run(f"{command} --exclude round-1.csv --out round-2.csv")[2]

    for name in ("round-1.csv", "round-2.csv"):
        sheet = pd.read_csv(name)
        assert list(sheet) == ["text", "source", "suggested", "score", "labels"]
        assert sheet["labels"].isna().all()
        sheet["labels"] = sheet["text"].map(rows.set_index("text")["labels"])
        sheet.to_csv(name, index=False)
    read = read_documents("round-*.csv", ReadOptions(), multi_label=False)
    assert sorted(zip(read.joined(), *zip(*read.labels, strict=True), strict=True)) == sorted(
        rows.itertuples(index=False)
    )


def test_nothing_to_pick(trained):
    with pytest.raises(rec_tag.OptionError, match="--count"):
        trained("svm").suggest(["a text"], 0)
    with pytest.raises(rec_tag.DataError, match="left to label"):
        trained("svm").suggest(["a text", ""], exclude=["A text"])
