"""Beam search for a set of tags, in ops that can be exported."""

from collections.abc import Callable
from typing import NamedTuple

import tensorflow as tf

# The last tags [B, W] and states [B, W, ...] to probabilities [B, W, tags + 1] and new states.
Step = Callable[[tf.Tensor, tf.Tensor], tuple[tf.Tensor, tf.Tensor]]

MIN_PROBABILITY = 0.01  # A row's search stops when it is less likely than this that a tag follows.


class BeamResult(NamedTuple):
    chosen: tf.Tensor  # [B, tags] bool: the best sequence that ended, by mean log-probability.
    marginals: tf.Tensor  # [B, tags]: the estimated probability that a tag comes up at any step.


class _Beams(NamedTuple):
    last: tf.Tensor  # [B, W]
    state: tf.Tensor  # [B, W, ...]
    written: tf.Tensor  # [B, W, tags] bool
    scores: tf.Tensor  # [B, W] log-probabilities


def beam_search(step: Step, state: tf.Tensor, tags: int, width: int, max_length: int) -> BeamResult:
    """Find 1 to `max_length` tags a row. -1 starts a sequence, and the symbol `tags` ends it."""
    batch = tf.shape(state)[0]
    beams = _Beams(
        last=tf.fill([batch, width], -1),
        state=tf.stack([state] * width, axis=1),
        written=tf.zeros([batch, width, tags], tf.bool),
        scores=tf.tile([[0.0] + [-1e9] * (width - 1)], [batch, 1]),
    )

    def advance(
        length: tf.Tensor, going: tf.Tensor, beams: _Beams, best: tf.Tensor, found: BeamResult
    ) -> tuple:
        """`going` [B] is the probability that a row has not ended, and `best` its best score."""
        probabilities, state = step(beams.last, beams.state)
        scores = beams.scores[..., None] + tf.maximum(tf.math.log(probabilities), -1e9)
        active = going > 0

        ended = scores[..., tags] / tf.cast(length + 1, tf.float32)
        better = active & (length > 0) & (tf.reduce_max(ended, axis=1) > best)
        best = tf.where(better, tf.reduce_max(ended, axis=1), best)
        winner = tf.gather(beams.written, tf.argmax(ended, axis=1), batch_dims=1)

        # The beams stand in for all the sequences of their length.
        following = tf.einsum("bw,bwt->bt", tf.nn.softmax(beams.scores), probabilities)
        found = BeamResult(
            chosen=tf.where(better[:, None], winner, found.chosen),
            marginals=found.marginals + going[:, None] * following[:, :tags],
        )
        going *= 1 - following[:, tags]
        going = tf.where(length == 0, tf.maximum(going, MIN_PROBABILITY), going)
        going = tf.where(going >= MIN_PROBABILITY, going, 0.0)
        return length + 1, going, _extend(beams, state, scores[..., :tags]), best, found

    nothing = BeamResult(tf.zeros([batch, tags], tf.bool), tf.zeros([batch, tags]))
    start = (tf.constant(0), tf.ones([batch]), beams, tf.fill([batch], -float("inf")), nothing)
    *_, found = tf.while_loop(
        lambda length, going, *_: (length <= max_length) & tf.reduce_any(going > 0), advance, start
    )
    return found._replace(marginals=tf.minimum(found.marginals, 1.0))


def _extend(beams: _Beams, state: tf.Tensor, scores: tf.Tensor) -> _Beams:
    _, width, tags = beams.written.shape
    scores, places = tf.math.top_k(tf.reshape(scores, [-1, width * tags]), width)
    parents, last = places // tags, places % tags
    written = tf.gather(beams.written, parents, batch_dims=1) | (last[..., None] == tf.range(tags))
    return _Beams(last, tf.gather(state, parents, batch_dims=1), written, scores)
