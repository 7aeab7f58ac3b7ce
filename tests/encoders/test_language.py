import pandas as pd
import pytest
from huggingface_hub import constants

import rec_tag
from rec_tag.encoders.defaults import CHINESE_BERT, MULTILINGUAL
from rec_tag.encoders.language import choose_encoder
from rec_tag.errors import DownloadError
from rec_tag.registry import entries
from rec_tag.tasks import TASKS

ENGLISH = ["Why is my bread so dense?", "refund", "The bank reports its earnings", "Pasta tips"]
GERMAN = ["Warum ist mein Brot so hart?", "Die Bank meldet heute ihre Gewinne"]
CHINESE = ["面包", "烤面包", "股票", "银行股票"]
PORTUGUESE = ["Como a computação em nuvem está mudando os negócios no Brasil"]


@pytest.mark.parametrize(
    "texts",
    [
        GERMAN,
        CHINESE,
        ENGLISH * 4 + PORTUGUESE * 3,
        [""] * 99 + GERMAN,
        [ENGLISH[0], GERMAN[0]] * 750,
    ],
)
def test_other_languages_get_the_multilingual_encoder(texts, caplog):
    with caplog.at_level("INFO", "rec_tag"):
        assert choose_encoder("english", texts) == MULTILINGUAL + "+compact"
    assert "not in English" in caplog.text and MULTILINGUAL in caplog.text


@pytest.mark.parametrize(
    "texts", [ENGLISH, ENGLISH * 20 + GERMAN, [f"Item {n}" for n in range(99)], ["", "?", "7"], []]
)
def test_english_and_codes_keep_the_english_one(texts):
    assert choose_encoder("english", texts) == "english"


@pytest.mark.parametrize(
    ("texts", "chosen"),
    [(CHINESE, "chinese"), (CHINESE + ENGLISH, MULTILINGUAL + "+compact"), (ENGLISH, "english")],
)
def test_a_chinese_encoder_is_for_texts_that_are_nearly_all_chinese(texts, chosen):
    assert choose_encoder("english", texts, "chinese") == chosen


@pytest.mark.parametrize(("listed", "chosen"), [("ab", CHINESE_BERT), ("abc", MULTILINGUAL)])
def test_offline_the_message_names_what_to_download(tmp_path, monkeypatch, listed, chosen):
    """A listed class with no row needs the sentence encoder."""
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    rows = pd.DataFrame({"text": CHINESE, "label": list("aabb")})
    (labels := tmp_path / "labels.csv").write_text("\n".join(["label", *listed]))
    with pytest.raises(DownloadError, match=f"hf download {chosen} --local-dir"):
        rec_tag.fit("classifier", rows, labels=labels, verbose=False)


def test_every_model_with_an_encoder_settles_it_and_keeps_a_named_one():
    samples = {name: task.sample() for name, task in TASKS.items()}
    for entry in entries():
        if entry.built_in and "encoder" in entry.option_names:
            sample = samples[entry.task]
            chosen = entry.configure({}).adapted(sample).encoder
            assert "/" in chosen and MULTILINGUAL not in chosen
            assert entry.configure({"encoder": "mine"}).adapted(sample).encoder == "mine"
