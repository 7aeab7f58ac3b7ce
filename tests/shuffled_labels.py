import numpy as np
import pandas as pd

from rec_tag.data.read_options import ReadOptions
from rec_tag.tasks import TASKS


def shuffled_labels():
    """Texts that are easy to learn by heart, each twice, with classes that they say nothing of."""
    rng = np.random.default_rng(0)
    texts = [" ".join(f"w{word}" for word in rng.integers(2000, size=12)) for _ in range(300)]
    table = pd.DataFrame({"text": texts, "label": rng.permutation(["x", "y"] * 150)})
    return TASKS["classification"].read(pd.concat([table, table]), ReadOptions())
