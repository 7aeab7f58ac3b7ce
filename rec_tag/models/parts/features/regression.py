"""The regression that adds the columns' evidence to the text's logits.

A label's logit is the text's, times a scale, plus a weight for each input of each column. An absent
column has weights too, and changes the scale, so that the text takes its place.
"""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse, special
from scipy.sparse.linalg import LinearOperator

from rec_tag.ops.logistic import fit_logits, logistic_loss, softmax_loss

PENALTY_ROUNDS, STEPS = 5, 40
MIN_PENALTY, MAX_PENALTY = 0.01, 1e5


class Weights(NamedTuple):
    inputs: np.ndarray  # [F, labels]
    # The last two have a row for every text, and then one for each column that is absent.
    biases: np.ndarray  # [1 + columns, labels]
    scales: np.ndarray  # [1 + columns]. They are added to 1.


@dataclass(frozen=True)
class Rows:
    """What the regression learns from."""

    text: np.ndarray  # [N, labels] float32 logits, from a model that has not learned the row.
    inputs: sparse.csr_array  # [N, F]
    column_of: np.ndarray  # [F]: each input's column.
    absent: np.ndarray  # [N, columns] mask
    targets: np.ndarray  # [N, labels] mask
    weights: np.ndarray  # [N]
    one_label: bool  # Whether a softmax joins the labels, or each has a sigmoid.

    def __len__(self) -> int:
        return len(self.text)

    def take(self, rows: np.ndarray) -> Self:
        names = ("text", "inputs", "absent", "targets", "weights")
        return replace(self, **{name: getattr(self, name)[rows] for name in names})

    def only(self, columns: np.ndarray) -> Self:
        """With the columns under this mask alone."""
        kept = columns[self.column_of]
        column_of = (np.cumsum(columns) - 1)[self.column_of[kept]]
        inputs, absent = self.inputs[:, kept], self.absent[:, columns]
        return replace(self, inputs=inputs, absent=absent, column_of=column_of)

    def emptied(self, cells: np.ndarray) -> Self:
        """With the cells under a mask [N, columns] absent."""
        absent, inputs = self.absent | cells, self.inputs.tocoo(copy=True)
        inputs.data *= ~absent[inputs.row, self.column_of[inputs.col]]
        return replace(self, inputs=inputs.tocsr(), absent=absent)

    @cached_property
    def flags(self) -> np.ndarray:
        """[N, 1 + columns]: which rows of the biases and scales apply."""
        return np.hstack([np.ones((len(self), 1), np.float32), self.absent])

    def logits(self, weights: Weights) -> np.ndarray:
        return self.text + self.shifts(weights)

    def shifts(self, weights: Weights) -> np.ndarray:
        flags = self.flags
        scaled = self.text * (flags @ weights.scales)[:, None]
        return scaled + self.inputs @ weights.inputs + flags @ weights.biases

    def probabilities(self, logits: np.ndarray) -> np.ndarray:
        return special.softmax(logits, axis=1) if self.one_label else special.expit(logits)


def fit_weights(rows: Rows, penalties: np.ndarray) -> Weights:
    """`penalties` [F, labels] are those of the inputs' weights."""
    flags, (count, labels) = rows.flags, rows.text.shape
    ends = np.cumsum([penalties.size, flags.shape[1] * labels])

    def unpacked(values: np.ndarray) -> Weights:
        inputs, biases, scales = np.split(values.astype(np.float32).ravel(), ends)
        return Weights(inputs.reshape(-1, labels), biases.reshape(-1, labels), scales)

    def gradient(errors: np.ndarray, by_input: sparse.csr_array, text: np.ndarray) -> np.ndarray:
        errors = errors.reshape(count, labels)
        parts = by_input @ errors, flags.T @ errors, flags.T @ (errors * text).sum(1)
        return np.concatenate([part.ravel() for part in parts])

    penalty = np.append(penalties, np.ones(flags.shape[1] * (labels + 1)))
    chances = rows.probabilities(rows.text)
    spread = rows.weights[:, None] * chances * (1 - chances)
    curvature = penalty + gradient(spread, rows.inputs.power(2).T, rows.text**2)
    if rows.one_label:
        loss = softmax_loss((rows.targets * rows.weights[:, None]).ravel(), np.full(count, labels))
    else:
        loss = logistic_loss(rows.targets.ravel(), rows.weights.repeat(labels))
    design = LinearOperator(
        (count * labels, len(penalty)),
        lambda values: rows.shifts(unpacked(values)).ravel(),
        partial(gradient, by_input=rows.inputs.T.tocsr(), text=rows.text),
        dtype=np.float32,
    )
    best = fit_logits(
        design,
        loss,
        penalty=penalty,
        offsets=rows.text.ravel(),
        preconditioner=sparse.diags_array(curvature**-0.5),
        steps=STEPS,
    )
    return unpacked(best)


def tune_penalties(rows: Rows, block_sizes: list[int]) -> np.ndarray:
    """[F, labels], by MacKay's (1992) evidence updates, for each block of inputs and each label.

    A block that says nothing gets an ever higher penalty, and one that settles a label a low one.
    """
    labels = rows.text.shape[1]
    blocks = np.split(np.arange(rows.inputs.shape[1]), np.cumsum(block_sizes)[:-1])
    spectra = [_spectrum(rows.inputs[:, block]) for block in blocks]
    free = (labels - 1) / labels if rows.one_label else 1  # A softmax has one logit to spare.
    penalties = np.ones((rows.inputs.shape[1], labels))
    for _ in range(PENALTY_ROUNDS):
        weights = fit_weights(rows, penalties)
        chances = rows.probabilities(rows.logits(weights))
        spread = np.mean(rows.weights[:, None] * chances * (1 - chances), axis=0) / free
        for block, spectrum in zip(blocks, spectra, strict=True):
            curvatures = np.outer(spectrum, spread)
            determined = free * np.sum(curvatures / (curvatures + penalties[block[0]]), axis=0)
            sizes = np.sum(weights.inputs[block] ** 2, axis=0) + 1e-12
            # A label with few rows leans on the others.
            found = (determined + determined.mean()) / (sizes + sizes.mean())
            penalties[block] = np.clip(found, MIN_PENALTY, MAX_PENALTY)
    return penalties


def _spectrum(inputs: sparse.csr_array) -> np.ndarray:
    """The eigenvalues of the centred inputs' Gram matrix."""
    means = inputs.mean(0)
    gram = (inputs.T @ inputs).toarray() - inputs.shape[0] * np.outer(means, means)
    return np.linalg.eigvalsh(gram).clip(1e-6)
