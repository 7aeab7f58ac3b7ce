"""Learning curves as TensorBoard's event files. Writing them needs TensorFlow alone."""

from pathlib import Path

import keras
import tensorflow as tf
from tensorflow.core.framework.summary_pb2 import DATA_CLASS_SCALAR, SummaryMetadata

from rec_tag.training.loop import Epoch

_SCALAR = SummaryMetadata(plugin_data={"plugin_name": "scalars"}, data_class=DATA_CLASS_SCALAR)


class TensorBoardLog:
    """An epoch callback that writes the loss and the monitored metric under `folder`."""

    def __init__(self, folder: Path) -> None:
        self.writers = {
            part: tf.summary.create_file_writer(str(folder / part))
            for part in ("train", "validation")
        }

    def __call__(self, epoch: Epoch, net: keras.Model) -> None:
        for part, name, value in (
            ("train", "loss", epoch.loss),
            ("train", epoch.metric, epoch.train),
            ("validation", epoch.metric, epoch.valid),
        ):
            if value is not None:
                with self.writers[part].as_default():
                    tf.summary.write(f"{epoch.stage}/{name}", value, epoch.epoch, _SCALAR)
                self.writers[part].flush()
