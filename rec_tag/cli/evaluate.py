"""Measure a saved model on labelled data."""

import argparse
import json
from typing import Any

from rec_tag import api
from rec_tag.cli.arguments import add_read_options, add_report, add_saved_model
from rec_tag.cli.tables import flat_metrics, metrics_table
from rec_tag.metrics.classification import ClassificationOutcome
from rec_tag.progress import logger


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_saved_model(parser)
    parser.add_argument("--data", metavar="PATH", help="labelled data")
    parser.add_argument("--json", dest="as_json", action="store_true", help="print a JSON object")
    add_report(parser)
    add_read_options(parser)


def run(folder: str, as_json: bool = False, **read_options: Any) -> None:
    model = api.load(folder)
    outcome, baselines = model.assess(**read_options)
    metrics = outcome.metrics()
    others = {name: baseline.metrics() for name, baseline in baselines.items()}
    say = logger.info if as_json else print
    if as_json:
        print(json.dumps(flat_metrics(metrics, others)))
    else:
        print(metrics_table("", {model.manifest.model: metrics, **others}, list(metrics)))
    if isinstance(outcome, ClassificationOutcome):
        say(f"\n{outcome.weakest_classes()}")
    for note in model.task.notes_for(metrics):
        say(note)
