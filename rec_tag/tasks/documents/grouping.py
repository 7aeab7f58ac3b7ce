"""Which rows stay on one side of every split: copies of a text, and rows with one --group."""

import numpy as np
import pandas as pd
import scipy

from rec_tag.tasks.documents.near_copies import near_copy_clusters

MIN_TEMPLATE_TEXTS = 5
# Copies join two of the user's groups only up to this size. Otherwise a "Thanks!" that every
# customer has sent would make one group of them all.
MAX_JOINED_SHARE, MAX_JOINED_ROWS = 0.02, 20


def copy_numbers(texts: np.ndarray, duplicates: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """[N]: the `duplicates` hash of the text that each row is a near-copy of, or else its own.

    Many near-copies that are most of their label's texts are that label's template, which new texts
    will follow too. They stay apart, or the label could not be both learned and validated.
    """
    hashes, first, text_of = np.unique(duplicates, return_index=True, return_inverse=True)
    centres = near_copy_clusters(texts[first])
    labels = pd.Series(classes[first])
    together = labels.groupby([centres, labels]).transform("size")
    of_label = labels.groupby(labels).transform("size")
    is_template = (together >= MIN_TEMPLATE_TEXTS) & (together > of_label / 2)
    return np.where(is_template, hashes, hashes[centres])[text_of]


def group_numbers(copies: np.ndarray, names: np.ndarray) -> np.ndarray:
    """[N] hashes, equal for rows with one of the `names`, and for copies. "" is no name."""
    groups = np.where(names == "", copies, pd.util.hash_array(names))
    hashes, group_of, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    links = pd.DataFrame({"copy": copies, "group": group_of}).drop_duplicates()
    of_copy = links.groupby("copy")["group"]
    links = links.assign(first=of_copy.transform("first"), spread=of_copy.transform("size"))
    links = links[links["group"] != links["first"]].sort_values("spread", kind="stable")

    joined = scipy.cluster.hierarchy.DisjointSet(range(len(hashes)))
    limit = max(MAX_JOINED_SHARE * len(groups), MAX_JOINED_ROWS)
    for one, other in links[["group", "first"]].to_numpy().tolist():
        rows = sizes[joined[one]] + sizes[joined[other]]
        if rows <= limit and joined.merge(one, other):
            sizes[joined[one]] = rows
    return hashes[[joined[group] for group in joined]][group_of]
