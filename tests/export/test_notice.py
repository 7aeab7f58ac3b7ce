import pickle
import shutil
from pathlib import Path

import pytest

import rec_tag
from rec_tag.encoders.hub import content_hash
from rec_tag.export.notice import NOTICE
from rec_tag.testing.planted import WORDS, planted
from rec_tag.testing.tiny_bert import write_tiny_bert
from tests.quick import quick_options

SLOW = ["tagger", "classifier", "transformer", "recommender", "classifier:tune_layers=1"]


@pytest.mark.parametrize(
    "spec", ["kim_cnn", "rnn", *(pytest.param(spec, marks=pytest.mark.slow) for spec in SLOW)]
)
def test_a_model_names_the_encoder_whose_weights_it_holds(spec, trained, tiny_bert):
    [encoder] = trained(spec).manifest.encoders
    assert encoder["revision"] == f"sha256:{content_hash(Path(tiny_bert))}"


@pytest.mark.slow
def test_a_stack_names_the_encoder_of_each_member(tiny_bert, tmp_path):
    other = write_tiny_bert(tmp_path / "other", WORDS, seed=1)
    members = [f"kim_cnn:epochs=1,filters=4,encoder={each}" for each in (tiny_bert, other)]
    rows = planted("classification").train
    model = rec_tag.fit("stack", rows, members=["svm", *members], folds=2, verbose=False)
    assert {each["name"] for each in model.manifest.encoders} == {Path(tiny_bert).name, "other"}


def test_a_model_without_an_encoder_has_no_notice(trained, tmp_path):
    assert trained("svm").manifest.encoders == []
    assert not (pickle.loads(pickle.dumps(trained("svm"))).save(tmp_path) / NOTICE).exists()


@pytest.mark.slow
def test_the_notice_survives_loading_refreshing_and_pickling(tmp_path):
    folder = write_tiny_bert(tmp_path / "my-bert", WORDS)
    (folder / "README.md").write_text("---\nlicense: other\nlicense_name: acme-1\n---\n")
    name, options = quick_options("dnn", str(folder))
    data = planted("click")
    first = rec_tag.fit(name, data.train, out=tmp_path / "a", verbose=False, **options).path
    notice = (first / NOTICE).read_text()
    assert notice.endswith(
        f"Encoder:  my-bert\nRevision: sha256:{content_hash(folder)}\n"
        "Licence:  other, acme-1\nSource:   a local folder\n"
    )
    shutil.rmtree(folder)
    model = rec_tag.load(first)
    model.refresh(events=data.test[0], items=data.test[1])
    assert (pickle.loads(pickle.dumps(model)).save(tmp_path / "b") / NOTICE).read_text() == notice
