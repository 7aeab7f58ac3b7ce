import pytest
import tensorflow as tf

from rec_tag.encoders.loading import load_encoder
from rec_tag.models.tagging.itag.mentions import TokensAndMentions
from rec_tag.text.features import padded
from rec_tag.text.vocabulary import whole_words, word_pieces

NAMES = ["eggs", "cast-iron", "iron", "berry", "c#", "c", "体育", "glass", "glasses", "???"]


def mentions(features, texts):
    rows = features(tf.constant(texts))[1].to_list()
    return [{(NAMES[tag], end) for tag, end in row} for row in rows]


@pytest.fixture(scope="module")
def features():
    return TokensAndMentions(whole_words(["an egg"], 6, 4, keep_single=True), NAMES)


def test_names_are_found_as_whole_words(features):
    expected = {
        "An EGG, two berries": {("eggs", 2), ("berry", 4)},
        "my cast irons": {("cast-iron", 3), ("iron", 3)},
        "cast\niron": {("iron", 3)},
        "eggplant environment ???": set(),
        "c# or c": {("c#", 1), ("c", 3)},
        "看体育新闻": {("体育", 3)},
        "glasses of glass": {("glasses", 1), ("glass", 3)},
        "one two three four five six eggs": set(),
        "": set(),
    }
    assert mentions(features, list(expected)) == list(expected.values())


def test_a_mention_ends_at_its_last_word_piece(tiny_bert):
    vocabulary = word_pieces(load_encoder(tiny_bert), ["zzz cast iron eggs"], 14, keep_single=True)
    features = TokensAndMentions(vocabulary, NAMES)
    before, spelling = vocabulary(tf.constant(["zzz", "cast iron"])).to_list()
    end = len(before + spelling)
    assert end > 3
    assert features.name_tokens[1] == spelling
    assert mentions(features, ["zzz cast-iron zzz zzz eggs"]) == [
        {("cast-iron", end), ("iron", end)}
    ]
    tokens, _ = padded(features(tf.constant(["zzz cast-iron"])))
    assert tokens[0, :end].numpy().tolist() == before + spelling
