"""A saved click model's lists against a test file, beside the baselines.

    python -m benchmarks.clicks.held_out MODEL_DIR SET_DIR [--top-k 20] [--at TIME]

A test file has a `history` and its next `item` in each row. Or it has each `user`'s later items,
and then the histories come from the training log, and the lists are those of the time `--at`.
"""

import argparse
import json
import time
from pathlib import Path

import numpy as np
import pandas as pd

import rec_tag
from rec_tag.data.clicks.interactions import Histories
from rec_tag.data.clicks.ragged import RaggedArray
from rec_tag.data.clicks.reader import read_events_alone, read_time
from rec_tag.data.read_options import ReadOptions
from rec_tag.metrics.ranking import ndcg
from rec_tag.tasks.click import recommending
from rec_tag.tasks.click.catalogue import storage
from rec_tag.tasks.click.evaluation.baselines import Baselines
from rec_tag.tasks.click.evaluation.requests import Requests
from rec_tag.tasks.click.queries import Query
from rec_tag.tasks.click.recipe import setup_of


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--top-k", type=int, default=10)
    parser.add_argument("--at")
    parser.add_argument("--sample", type=int, help="score a random sample of so many requests")
    arguments = parser.parse_args()

    service = rec_tag.load(arguments.model).service
    catalogue, top_k = storage.read_catalogue(service.state), arguments.top_k
    items, test = catalogue.items, pd.read_csv(min(arguments.folder.glob("test.*")), dtype=str)
    if "history" in test:
        clicks = test["history"].str.split()
        rows = RaggedArray.of_lengths(items.find(clicks.explode()), clicks.str.len().to_numpy())
        known = RaggedArray(rows.values >= 0, rows.starts, rows.stops)
        history = Histories.plain(RaggedArray.of_lengths(rows.values[known.values], known.sums()))
        truth = test["item"].map(lambda item: [item])
    else:
        log = read_events_alone(
            arguments.folder / "train", ReadOptions(), service.metadata["columns"]
        )
        truth = test.groupby("user")["item"].unique()
        history = log.histories_of(truth.index.to_numpy(object))
        history = history.mapped(items.find(log.items["item"]))

    # An item that the model doesn't know counts as missed.
    wanted = items.find(truth.explode())
    wanted = RaggedArray.of_lengths(
        np.where(wanted < 0, len(items), wanted), truth.map(len).to_numpy()
    )
    times = np.full(len(truth), read_time(arguments.at, "--at") if arguments.at else time.time())
    requests = Requests(times, truth.index.to_numpy(), history, wanted)
    requests = requests.take(
        np.random.default_rng(0).permutation(len(requests))[: arguments.sample]
    )

    ids = np.array([id.decode() for id in items.ids], object)
    found, _ = recommending.ask_many(service, ids, requests.history, requests.times, Query(top_k))
    lists = {"model": pd.Index(items.ids).get_indexer(found.ravel()).reshape(found.shape)}
    baselines = Baselines(items, catalogue.counts, requests, setup_of(service).seen, top_k)
    lists |= baselines.lists(service.metadata["trending_hours"]["fixed"])
    for name, rows in lists.items():
        hits, sizes = requests.hits(rows), requests.truth.lengths
        figures = {
            "recall": hits.sum(axis=1) / sizes,
            "ndcg": ndcg(hits, sizes),
            "mrr": (hits / np.arange(1, top_k + 1)).max(axis=1),
        }
        means = {f"{key}@{top_k}": round(values.mean(), 4) for key, values in figures.items()}
        print(json.dumps({"list": name, "requests": len(requests), **means}))


if __name__ == "__main__":
    main()
