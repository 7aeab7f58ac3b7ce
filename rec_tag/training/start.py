"""Setting a run up on its cluster, and what becomes of its checkpoints when it ends."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import tensorflow as tf

from rec_tag.errors import DataError, OptionError, RequirementError, TrainingError
from rec_tag.training.checkpoints import Checkpoints
from rec_tag.training.cluster import find_cluster
from rec_tag.training.devices import log_devices
from rec_tag.training.loop import EpochCallback, Loop
from rec_tag.training.run import Run
from rec_tag.training.tensorboard import TensorBoardLog


@contextmanager
def started_run(
    seed: int,
    out: Path | None,
    resume: bool,
    fingerprint: Callable[[], str],
    mixed_precision: bool,
    logs: Path | None,
    on_epoch: EpochCallback | None = None,
) -> Iterator[Run]:
    """Yield the Run to train with. Its checkpoints stay while `--resume` could use them."""
    cluster, checkpoints = find_cluster(), Checkpoints()
    if out is not None and cluster.is_chief:
        checkpoints = Checkpoints.of_run(out, fingerprint(), resume)
    callbacks: list[EpochCallback] = [TensorBoardLog(logs)] if logs and cluster.is_chief else []
    callbacks += [on_epoch] if on_epoch else []
    log_devices(cluster, mixed_precision)
    try:
        if cluster.has_workers and not cluster.all_equal(fingerprint()):
            raise OptionError("The workers have different data or options. Give all the same.")
        yield Run(Loop(seed, checkpoints, cluster, mixed_precision, callbacks))
        cluster.wait_for_all()
    except TrainingError, RequirementError:
        checkpoints.discard()
        raise
    except OptionError, DataError:
        if not resume:
            checkpoints.discard()
        raise
    except tf.errors.OpError as error:
        if not cluster.has_workers:
            raise
        raise TrainingError(
            f"Lost touch with another worker ({type(error).__name__}). See its output, then start "
            "all the workers again with --resume."
        ) from error
    checkpoints.discard()
