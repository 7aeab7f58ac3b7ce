"""The names and import paths that release 0.1.0's README, manual and notebooks show."""

import pkgutil
from operator import attrgetter

import pytest

NAMES = """
rec_tag:build rec_tag:compare rec_tag:fit rec_tag:load rec_tag:option rec_tag:register
rec_tag:ClassificationNet rec_tag:ClickNet rec_tag:TaggingNet rec_tag:Model rec_tag:Recipe
rec_tag:testing.check_model rec_tag.cli.serving:serving_commands
rec_tag.data.clicks.sample:click_sample
rec_tag.data.text_samples:classification_sample rec_tag.data.text_samples:tagging_sample
rec_tag.estimators:TextClassifier rec_tag.estimators:TextTagger
rec_tag.layers.pooling:MaxOverTime rec_tag.layers.recurrent:recurrent
rec_tag.lazy:keras.Model rec_tag.lazy:tf.constant rec_tag:RecTagError
rec_tag.contracts:Task rec_tag.contracts:Recipe rec_tag.contracts:Context rec_tag.contracts:Stage
rec_tag.contracts:Scorer rec_tag.contracts:Service
rec_tag.train:main rec_tag.evaluate:main rec_tag.predict:main
""".split()  # noqa: SIM905

METHODS = ["evaluate", "explain", "history.plot", "plot", "predict", "save"]


@pytest.mark.parametrize("name", NAMES)
def test_an_import_path_works(name):
    assert callable(pkgutil.resolve_name(name))


@pytest.mark.parametrize(
    ("name", "own_methods"),
    [
        ("rnn", ["recommend", "refresh", "keras_model.summary"]),
        ("ovr_svm", ["precision_recall"]),
        ("svm", []),
    ],
)
def test_a_model_has_its_attributes(trained, name, own_methods):
    model = trained(name)
    assert all(callable(attrgetter(method)(model)) for method in METHODS + own_methods)
    assert model.metrics == model.manifest.metrics
    assert model.manifest.facts == model.service.metadata
