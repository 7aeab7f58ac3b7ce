"""The text that models read: valid UTF-8, truncated, and without HTML or personal details."""

from collections.abc import Sequence
from html.entities import name2codepoint

import tensorflow as tf

from rec_tag.ops.ragged import join_rows
from rec_tag.text.ascii import unless_ascii
from rec_tag.text.privacy import mask_details
from rec_tag.text.quotes import without_quotes
from rec_tag.text.spelling import emoticons_as_emoji

MAX_CHARACTERS = 50_000

_BLOCKS = (
    "address|article|aside|blockquote|body|br|caption|center|dd|details|div|dl|dt|figcaption|"
    "figure|footer|form|h[1-6]|head|header|hr|html|iframe|img|input|li|link|main|meta|nav|ol|"
    "option|p|pre|script|section|select|style|summary|table|tbody|td|textarea|tfoot|th|thead|"
    "title|tr|ul"
)
_INLINE = (
    "a|abbr|b|big|button|cite|code|del|em|font|i|ins|kbd|label|mark|q|s|samp|small|span|strike|"
    "strong|sub|sup|tt|u|var|wbr"
)
_UNSEEN = r"(?is)<!--.*?-->|<!doctype[^<>]*>|<script\b.*?</script>|<style\b.*?</style>"
_ENTITIES = {f"&{name};": code for name, code in name2codepoint.items()} | {"&apos;": ord("'")}
_ENTITY = rf"&#[0-9]{{1,7}};|&#[xX][0-9a-fA-F]{{1,6}};|{'|'.join(_ENTITIES)}"


def join_columns(columns: Sequence[tf.Tensor]) -> tf.Tensor:
    """One text per row. Of several columns the first is the title, and becomes the first line."""
    first, *others = map(_truncate, columns)
    if not others:
        return first
    return tf.strings.join([tf.strings.regex_replace(first, r"[\r\n]+", " "), *others], "\n")


def clean(texts: tf.Tensor, titled: bool, skip_quotes: bool = False) -> tf.Tensor:
    """[B] to [B]. If `titled`, the first line is a title, which keeps anything like HTML."""
    bodies = texts = _truncate(texts)
    if titled:
        bodies = tf.strings.regex_replace(texts, r"^[^\n]*", "", replace_global=False)
    bodies = without_quotes(_plain(bodies)) if skip_quotes else _plain(bodies)
    return mask_details(tf.strings.strip(first_line(texts)) + "\n" + bodies if titled else bodies)


def first_line(texts: tf.Tensor) -> tf.Tensor:
    """The title of a cleaned text, or all of a text of one line."""
    return tf.strings.regex_replace(texts, r"(?s)\r?\n.*", "")


def is_blank(texts: tf.Tensor) -> tf.Tensor:
    return tf.strings.regex_full_match(texts, r"[\s\pZ\pC]*")


def has_no_word(texts: tf.Tensor) -> tf.Tensor:
    """True of a text with no letter, digit, emoji, emoticon or currency sign."""
    return tf.strings.regex_full_match(emoticons_as_emoji(texts), r"[^\pL\pN\p{So}\p{Sc}]*")


def _truncate(texts: tf.Tensor) -> tf.Tensor:
    texts = tf.strings.substr(texts, 0, 4 * MAX_CHARACTERS)  # Bytes first: that costs nothing.
    texts = unless_ascii(valid_utf8, texts)
    return tf.strings.substr(texts, 0, MAX_CHARACTERS, unit="UTF8_CHAR")


def valid_utf8(texts: tf.Tensor) -> tf.Tensor:
    return tf.strings.unicode_transcode(texts, "UTF-8", "UTF-8", replacement_char=ord(" "))


def _plain(bodies: tf.Tensor) -> tf.Tensor:
    is_html = tf.strings.regex_full_match(bodies, rf"(?is).*</({_BLOCKS}|{_INLINE})\s*>.*")
    stripped = tf.strings.regex_replace(bodies, _UNSEEN, " ")
    for elements, gap in ((_BLOCKS, "\n"), (_INLINE, "")):
        stripped = tf.strings.regex_replace(
            stripped, rf"(?i)</?(?:{elements})(?:\s[^<>]*)?/?>", gap
        )
    bodies = _unescape(tf.where(is_html, stripped, bodies))
    return tf.strings.strip(tf.strings.regex_replace(bodies, r"\r\n?", "\n"))


def _unescape(texts: tf.Tensor) -> tf.Tensor:
    texts = tf.strings.regex_replace(texts, r"\x01", " ")
    pieces = tf.strings.split(tf.strings.regex_replace(texts, _ENTITY, "\x01\\0\x01"), "\x01")
    places = tf.where(tf.strings.regex_full_match(pieces.values, _ENTITY))
    entities, which = tf.unique(tf.gather_nd(pieces.values, places))
    characters = tf.strings.unicode_encode(_code_points(entities)[:, None], "UTF-8")
    values = tf.tensor_scatter_nd_update(pieces.values, places, tf.gather(characters, which))
    return join_rows(pieces.with_values(values))


def _code_points(entities: tf.Tensor) -> tf.Tensor:
    is_name = tf.equal(entities[:, None], list(_ENTITIES))
    named = tf.reduce_sum(tf.where(is_name, list(_ENTITIES.values()), 0), axis=1)
    # Read as a float, a number may be decimal or start with 0x.
    numbers = tf.strings.regex_replace(tf.strings.regex_replace(entities, "&#", "0"), ";", "")
    numbers = tf.strings.to_number(tf.where(named > 0, "0", numbers), tf.float64)
    return named + tf.cast(numbers, tf.int32)
