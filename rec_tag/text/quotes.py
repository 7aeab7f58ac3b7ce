"""Taking the quoted earlier messages out of a mail."""

import tensorflow as tf

from rec_tag.text.spelling import replaced

# Any text with a quote has one of these, also before its HTML is taken out.
QUOTE_HINT = r"(?i)(?:^|[\n>]) *(?:>|&gt;)|wrote:|original message|from:"

_REST = r"(?s:.*)"
# A dated line that was wrapped before "wrote:". A sentence that starts with "On" is not one.
_WRAPPED = r"On .*\d(.*[^.!?\s])? *\n.*"
_STEPS = (
    # Marked lines, with the line that says who wrote them. An answer may follow below.
    (rf"(?m)(^({_WRAPPED}wrote|.*(\d:\d\d|@|wrote|writes).*) ?: *\n\s*)?(^ *>.*(\n|$))+", ""),
    # Where no line is marked, the quote runs to the end.
    (rf"(?m)^(On .*|{_WRAPPED})wrote: *${_REST}", ""),
    (rf"\sOn [^\n.!?]*\d:\d\d.* wrote:{_REST}", ""),
    (rf"(?i)--+ ?original message ?--{_REST}", ""),
    # A journey or a transfer has "From:" and "To:" too, but no address and no subject.
    (rf"\n\s*\nFrom: (.*@.*\n(Date|To)|.*\n((Date|To|Cc): .*\n)*Subject): {_REST}", ""),
    (rf"\n[\s_]*From: .*\nSent: {_REST}", ""),
)


def without_quotes(bodies: tf.Tensor) -> tf.Tensor:
    """[B] to [B]. A body that is nothing but a quote, or that forwards one, stays as it is."""
    rest = tf.strings.strip(replaced(_STEPS, bodies))
    stays = tf.strings.regex_full_match(rest, r"(?is)[^\pL\pN]*|.*forwarded message.*")
    return tf.where(stays, bodies, rest)
