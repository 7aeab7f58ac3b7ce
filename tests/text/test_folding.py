"""Against ICU's own folding, which the tensorflow-text wheel has the data for."""

import tensorflow as tf
import tensorflow_text
from hypothesis import given, settings
from hypothesis import strategies as st

from rec_tag.text.folding import fold_case

folded = tf.function(fold_case, [tf.TensorSpec([None], tf.string)], autograph=False)


def test_full_width_letters_ligatures_and_sharp_s():
    texts = ["Straße", "PLAIN", "ＣＡＦE\u0301 ﬁne", "", "soft\u00adhyphen ΟΔΟΣ ｶﾞ", "XẞX"]
    expected = ["strasse", "plain", "café fine", "", "softhyphen οδοσ ガ", "xssx"]
    assert [text.decode() for text in folded(tf.constant(texts)).numpy()] == expected


def test_every_character_is_folded_as_icu_folds_it():
    points = tf.concat([tf.range(0xD800), tf.range(0xE000, 0x110000)], axis=0)
    texts = tf.strings.unicode_encode(points[None], "UTF-8")
    assert (folded(texts) == tensorflow_text.case_fold_utf8(texts)).numpy().all()


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.text("aAXİßǅΣᾼ\u0345\u0301\u0323\u200dｶﾞ\u1100\u1161ㅏ㎏\ufffd\0\n"), max_size=4))
def test_marks_combine_with_what_folding_leaves(texts):
    texts = tf.constant(texts, tf.string)
    assert list(folded(texts).numpy()) == list(tensorflow_text.case_fold_utf8(texts).numpy())
