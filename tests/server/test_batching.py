import asyncio
import threading
from contextlib import ExitStack, suppress

import numpy as np
import pytest
import tensorflow as tf

from rec_tag.contracts import JoinedInput
from rec_tag.server import admission
from rec_tag.server.answers import RequestError
from rec_tag.server.batching import MAX_BATCH_BYTES, Batcher


class Lengths:
    """A version that gives a row one score for each of its bytes, and records its batches."""

    joined_input = JoinedInput("text", b"", {"scores": -1e9})

    def __init__(self):
        self.batches = []

    def run(self, signature, inputs):
        self.batches.append(inputs["text"].shape)
        texts = [b"".join(np.atleast_1d(np.array(row, object))) for row in inputs["text"]]
        if b"bad" in texts:
            raise tf.errors.InvalidArgumentError(None, None, "bad")
        lengths = np.array([len(text) for text in texts], np.float32)[:, None]
        return {"scores": np.where(np.arange(lengths.max()) < lengths, lengths, -1e9)}


def at_once(*requests):
    version, batcher = Lengths(), Batcher(threads=1, max_wait=60)

    async def answers():
        calls = (batcher.run(version, "", {"text": np.array(rows, object)}) for rows in requests)
        return await asyncio.gather(*calls, return_exceptions=True)

    return asyncio.run(answers()), version.batches


def test_only_requests_of_one_shape_share_a_batch():
    answers, batches = at_once([[b"a"], [b"bb"]], [[b"ccc", b"c"]], [[b"ddd"]])
    assert batches == [(3, 1), (1, 2)]
    assert [answer["scores"][:, 0].tolist() for answer in answers] == [[1, 2], [4], [3]]


def test_a_request_that_fails_fails_alone():
    (first, failed, last), _ = at_once([b"a"], [b"bad"], [b"cc"])
    assert isinstance(failed, tf.errors.InvalidArgumentError)
    assert (first["scores"].tolist(), last["scores"].tolist()) == ([[1]], [[2, 2]])


def test_a_large_request_runs_in_parts_whose_outputs_are_padded_alike():
    [answer], batches = at_once([b"a"] * 64 + [b"bb"])
    assert batches == [(64,), (1,)]
    assert answer["scores"].tolist() == [[1, -1e9]] * 64 + [[2, 2]]


def test_short_rows_are_not_padded_to_a_very_long_one():
    assert at_once([b"a"], [b"b" * MAX_BATCH_BYTES], [b"c"])[1] == [(1,), (1,), (1,)]


def test_abandoned_requests_never_run_and_another_model_does_not_wait():
    class Held(Lengths):
        started, release = threading.Event(), threading.Event()

        def run(self, signature, inputs):
            self.started.set()
            assert self.release.wait(60)
            return super().run(signature, inputs)

    version, batcher = Held(), Batcher(threads=1, max_wait=60)

    def ask(batcher, version, rows):
        return asyncio.create_task(batcher.run(version, "", {"text": np.full(rows, b"a", object)}))

    async def answers():
        running = ask(batcher, version, 200)
        await asyncio.to_thread(version.started.wait)
        *abandoned, patient = (ask(batcher, version, 3) for _ in range(100))
        await ask(Batcher(threads=1, max_wait=60), Lengths(), 1)
        for request in [running, *abandoned]:
            request.cancel()
        version.release.set()
        return await patient

    assert len(asyncio.run(answers())["scores"]) == 3
    assert version.batches == [(64,), (3,)] and batcher.admission.rows == 0


@pytest.mark.parametrize(("seconds_per_row", "admitted"), [(0.0049, 205), (0.019, 53), (9, 16)])
def test_as_many_are_admitted_as_can_be_answered_in_time(seconds_per_row, admitted, monkeypatch):
    queue, clock = admission.Admission(threads=2, max_wait=0.5), [0.0]
    monkeypatch.setattr(admission, "perf_counter", lambda: clock[0])
    for _ in range(50):
        with queue.timing(rows=10):
            clock[0] += 10 * seconds_per_row
    with ExitStack() as waiting:
        for _ in range(500):
            with suppress(RequestError):
                waiting.enter_context(queue.admitted())
        assert queue.requests == admitted
        with pytest.raises(RequestError) as refusal, queue.admitted():
            pass
    response = refusal.value.response()
    assert (response.status, response.headers["Retry-After"], queue.requests) == (503, "1", 0)
