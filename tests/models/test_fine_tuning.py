"""`transformer`, and the fine-tuning and extra encoders of the best defaults."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest

import rec_tag
from rec_tag.contracts import Split
from rec_tag.data.read_options import ReadOptions
from rec_tag.encoders import defaults, load_encoder
from rec_tag.models.base import NetOptions, fine_tuning_optimizer
from rec_tag.models.classification.classifier.fine_tuned import MixedScorer
from rec_tag.models.documents.fine_tuning import FineTunedScorer
from rec_tag.models.parts import encoder_choice, fine_tuned_mix
from rec_tag.models.parts.fine_tuned_mix import tuning_settings
from rec_tag.tasks import TASKS
from rec_tag.testing.planted import WORDS, planted
from rec_tag.testing.tiny_bert import write_tiny_bert
from rec_tag.training.run import Run
from tests.quick import quick_options

CLASSES = planted("classification")


def test_the_rate_warms_up_and_then_decays_to_nothing():
    options = NetOptions(epochs=5, batch_size=10, learning_rate=0.01)
    rows = {"rows": np.arange(200)}
    stage = options.make_stage(
        "x", build=None, examples=lambda rng: rows, epoch_size=200, loss=None
    )
    optimizer = fine_tuning_optimizer(options, stage)()
    rates = [float(optimizer._learning_rate(step)) for step in range(100)]
    assert np.argmax(rates) == 11 and rates[11] == pytest.approx(0.01)
    assert 0 < rates[0] < 0.001 and 0 < rates[-1] < 1e-4
    assert optimizer.global_clipnorm == 1


def test_transformer_changes_its_layers_and_its_net_survives_a_save(trained, tiny_bert, tmp_path):
    model = trained("transformer")
    own = model.keras_model.get_layer("top_layers").blocks[0].expand.kernel
    assert not np.allclose(own, load_encoder(tiny_bert).transformer.blocks[0].expand.kernel)
    path = model.path
    loaded, model.path = rec_tag.load(model.save(tmp_path)), path
    texts = CLASSES.test["text"][:5].tolist()
    logits = loaded.keras_model(loaded.keras_inputs(texts))
    np.testing.assert_allclose(logits, model.keras_model(model.keras_inputs(texts)), atol=1e-5)
    classes = np.array(loaded.service.metadata["classes"])
    assert classes[np.argmax(logits, 1)].tolist() == loaded.predict(texts)["label"].tolist()


def test_best_adds_encoders_unless_one_is_named():
    sample, best = TASKS["classification"].sample(), rec_tag.models.Classifier(preset="best")
    assert best.adapted(sample).extra_encoders == tuple(
        name + defaults.COMPACT for name in (defaults.MPNET, defaults.E5_BASE)
    )
    assert replace(best, encoder="mine").adapted(sample).extra_encoders == ()
    assert rec_tag.models.Classifier().adapted(sample).extra_encoders == ()


def test_the_budget_limits_the_preset_but_not_an_option(tiny_bert, monkeypatch):
    sample, encoders = TASKS["classification"].sample(), [load_encoder(tiny_bert)]
    split = Split(sample, sample.take([0]))
    best = rec_tag.models.Classifier(preset="best", encoder=str(tiny_bert))

    def settings(split=split, **changes):
        return tuning_settings(replace(best, **changes), encoders, split)

    assert settings()["tune_layers"] == 1
    assert settings(tune_layers=0) is None
    assert settings(preset="default") is None
    assert settings(Split(sample, sample)) is None
    monkeypatch.setattr(fine_tuned_mix, "TUNING_BUDGET", 1)
    assert settings() is None
    assert settings(tune_layers=1)["epochs"] == 2


def test_the_next_encoder_is_fine_tuned_if_the_first_costs_too_much(tiny_bert, monkeypatch):
    sample, costly = TASKS["classification"].sample(), load_encoder(f"{tiny_bert}+compact")
    monkeypatch.setattr(costly, "mean_tokens", lambda texts: 1e15)
    split, best = Split(sample, sample.take([0])), rec_tag.models.Tagger(preset="best")
    assert tuning_settings(best, [costly, load_encoder(tiny_bert)], split)["encoder"] == tiny_bert
    assert tuning_settings(best, [costly], split) is None


def test_resumed_fine_tuning_ends_as_an_unbroken_one(trained, tiny_bert, tmp_path):
    def interrupt(epoch, net):
        if epoch.stage == "net":
            raise KeyboardInterrupt

    _, options = quick_options("transformer", tiny_bert)
    fit = partial(rec_tag.fit, "transformer", CLASSES.train, out=tmp_path, verbose=False, **options)
    with pytest.raises(KeyboardInterrupt):
        fit(on_epoch=interrupt)
    seen = []
    resumed = fit(resume=True, on_epoch=lambda epoch, net: seen.append((epoch.stage, epoch.epoch)))
    assert seen == [("net", 2)]
    expected = trained("transformer").predict_proba(CLASSES.test)
    np.testing.assert_allclose(resumed.predict_proba(CLASSES.test), expected, atol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["classifier", "tagger"])
def test_a_model_with_two_encoders_and_a_tuned_one_is_exported(
    name, tiny_bert, tmp_path, monkeypatch
):
    monkeypatch.setattr(fine_tuned_mix, "SHARES", (0.5,))
    monkeypatch.setattr(encoder_choice, "MIN_GAIN", -np.inf)
    _, options = quick_options(name, tiny_bert)
    extra = write_tiny_bert(tmp_path / "extra", WORDS, seed=1)
    data = planted("tagging" if name == "tagger" else "classification")
    model = rec_tag.fit(
        name, data.train, verbose=False, extra_encoders=extra, tune_layers=1, **options
    )
    assert model.service.parts.share == 0.5
    metrics = rec_tag.load(model.save(tmp_path / "saved")).evaluate(data.test)
    assert metrics == pytest.approx(model.evaluate(data.test))
    assert metrics[model.metric] >= data.pass_mark


def test_fine_tuning_that_hurts_is_left_out(tiny_bert, monkeypatch, caplog):
    honest = FineTunedScorer.all_logits
    monkeypatch.setattr(FineTunedScorer, "all_logits", lambda *given: -9 * honest(*given))
    _, options = quick_options("classifier:preset=best,refit=false", tiny_bert)
    with caplog.at_level("INFO", "rec_tag"):
        model = rec_tag.fit("classifier", CLASSES.train, verbose=False, **options)
    assert "left out" in caplog.text and not hasattr(model.service.parts, "tuned")


@pytest.mark.parametrize(("gain", "tuned_rows"), [(0.1, [100, 500]), (0, [100]), (-0.1, [100])])
def test_the_preset_fine_tunes_on_all_the_rows_only_if_a_sample_gains(
    gain, tuned_rows, tiny_bert, monkeypatch
):
    class Mix(fine_tuned_mix.FineTunedMix):
        def losses(self, context, split, shares):
            return 1 - gain * np.outer(shares, np.ones(len(split.valid)))

    seen, corpus = [], TASKS["classification"].read(CLASSES.train, ReadOptions())
    monkeypatch.setattr(fine_tuned_mix, "TRIAL_ROWS", 100)
    monkeypatch.setattr(Run, "fit", lambda run, name, net, split: seen.append(len(split.train)))
    best = rec_tag.models.Classifier(preset="best", encoder=tiny_bert)
    found = fine_tuned_mix.with_fine_tuning(
        best,
        Run(),
        Split(corpus, corpus.take(np.arange(50))),
        encoder_choice.windowed_encoders(best, Run(), corpus),
        fit_base=lambda context, split: len(split.train),
        net=rec_tag.models.Transformer,
        mix=Mix,
    )
    assert seen == tuned_rows and (found.base if gain > 0 else found) == 500


def test_a_refit_tunes_again_only_for_a_label_that_the_net_had_no_rows_of(monkeypatch):
    monkeypatch.setattr(Run, "fit", lambda *given: "new net")
    sample = TASKS["classification"].sample().with_all_names()

    def net_after_refit(counts):
        first = MixedScorer("old blend", None, "old net", counts)
        found = fine_tuned_mix.refit_mix(Run(), Split(sample, sample), first, str.upper)
        assert found.base == "OLD BLEND"
        return found.tuned

    assert net_after_refit(sample.counts - 1) == "old net"
    assert net_after_refit(np.append(0, sample.counts[1:])) == "new net"
    assert net_after_refit(sample.counts[:-1]) == "new net"
