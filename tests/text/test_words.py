import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st

from rec_tag.text.cleaning import first_line
from rec_tag.text.words import Words, split_as_spelled, split_words


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("C#, C++11 (.NET), C and R.", "c# c++ 11 .net c and r"),
        ("The end.Next page#top, 1+1... more", "the end next page top 1 1 more"),
        ("Straße ＣＡＦÉ हिन्दी Привет", "strasse café हिन्दी привет"),
        ("用C#写.NET代码，《好》 很 好😀", "用 c# 写 .net 代 码 , 《 好 》 很 _ 好 😀"),
        ("Işık IŞIK ışık İptal iptal", "işik işik işik iptal iptal"),
        ("أحمد احمد مدرسة مـدرَسه کتابی كتابي", "احمد احمد مدرسه مدرسه كتابي كتابي"),
        ("ok:) :-( :D <3 a:b (c) x<3 :do", "ok 🙂 🙁 😀 ❤ a b c x 3 do"),
        ("$5, 5€ (US$)", "$ 5 5 € us $"),
        ("?! \u2028", ""),
    ],
)
def test_words(text, expected):
    words = split_words(tf.constant([text])).to_list()[0]
    assert [word.decode() for word in words] == expected.split()


@tf.function(input_signature=[tf.TensorSpec([None], tf.string)], autograph=False)
def together_and_apart(texts):
    words = Words(texts)
    return (words.of(), words.of(part="title")), (
        split_words(texts),
        split_words(first_line(texts)),
    )


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.text("cT #+.,:)$好《😀\u0301\r\n", max_size=12), max_size=4))
def test_splitting_once_gives_the_words_of_the_text_and_of_its_first_line(texts):
    for found, expected in zip(*together_and_apart(tf.constant(texts, tf.string)), strict=True):
        assert found.to_list() == expected.to_list()


def test_the_words_that_saved_catalogues_hold_are_not_respelled():
    [words] = split_as_spelled(tf.constant(["Işık کتابی $5 :) C#"])).to_list()
    assert [word.decode() for word in words] == ["işık", "کتابی", "5", "c#"]
