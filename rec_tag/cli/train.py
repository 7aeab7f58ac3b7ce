"""Train a model, and save it for serving."""

import argparse
import json
import shlex
from collections.abc import Mapping
from typing import Any

from rec_tag import api
from rec_tag.cli.arguments import add_keep, add_model_parsers, add_report, default_out
from rec_tag.cli.serving import local_commands, serving_commands
from rec_tag.cli.tables import flat_metrics, metrics_table
from rec_tag.contracts import Metrics
from rec_tag.export import versions
from rec_tag.progress import logger
from rec_tag.registry import lookup
from rec_tag.trained.model import Model


def add_arguments(parser: argparse.ArgumentParser) -> None:
    for model in add_model_parsers(parser):
        add = model.add_argument
        add("--valid", metavar="PATH", help="validation data (default: a part of --data)")
        if lookup(model.get_default("model")).task != "click":
            add("--unlabelled", metavar="PATH", help="texts without labels to learn from too")
        add("--resume", action="store_true", help="go on from an interrupted run's checkpoint")
        add("--require", metavar="METRIC=X", action="append", help="save only if it reaches this")
        add_keep(model)
        add_report(model)
        add("--tensorboard", metavar="DIR", help="write the learning curves there")
        add("--mixed-precision", action="store_true", help="train in float16 on a GPU")


def run(model: str, out: str | None = None, as_json: bool = False, **options: Any) -> None:
    out = out or default_out(model, options)
    try:
        trained = api.fit(model, out=out, **options)
    except KeyboardInterrupt:
        raise KeyboardInterrupt("To go on, repeat the command with --resume.") from None
    show(trained, out, options.get("data"), as_json)


def show(trained: Model, out: str, data: str | None, as_json: bool) -> None:
    """Print a saved model's metrics, and what to do with it next."""
    if trained.path is None:
        logger.info("This worker is done. The chief has saved the model.")
        return

    manifest, task = trained.manifest, trained.task
    say = logger.info if as_json else print
    title = "Validation, generated sample" if manifest.generated_sample else "Validation"
    metrics, baselines = manifest.metrics, manifest.baselines
    if metrics:
        say(_table(title, trained, metrics, baselines))
    if (test := task.resolve_splits(data)[1]) is not None:
        outcome, others = trained.assess(test)
        metrics = outcome.metrics()
        baselines = {name: other.metrics() for name, other in others.items()}
        say("\n" + _table("Dev", trained, metrics, baselines))
    say(f"\nSaved to {trained.path}.")
    base = trained.path.parent
    say("\n  ".join(["To serve it:", *local_commands(base, task.name)]))
    docker = serving_commands(base, versions.model_name(base), task.name)
    say("\n  ".join(["Or with TF Serving, whose image is for x86-64 only:", *docker]))
    say(_next_step(trained, out))
    if as_json:
        print(json.dumps(flat_metrics(metrics, baselines)))


def _table(title: str, trained: Model, metrics: Metrics, baselines: Mapping[str, Metrics]) -> str:
    names = list(trained.task.headline_for(metrics))
    if "auc" in names and "sampled_negatives" in metrics:
        names.append("sampled_negatives")
    table = metrics_table(title, {trained.manifest.model: metrics, **baselines}, names)
    return "\n".join([table, *trained.task.notes_for(metrics)])


def _next_step(trained: Model, out: str) -> str:
    if trained.manifest.generated_sample:
        command = f"python -m rec_tag.train {trained.manifest.model} --data YOUR_DATA"
        return f"Next:\n  {command}\n{trained.task.real_data_hint}"
    folder = shlex.quote(out)
    if trained.manifest.facts.get("names_only"):
        command = f"rec-tag suggest {folder} --data YOUR_TEXTS --out round-1.csv"
        return f"Nothing validated this model. Next, label some texts:\n  {command}"
    return (
        f"Next:\n  python -m rec_tag.evaluate {folder} --data TEST_DATA\n"
        f"  python -m rec_tag.predict {folder} --data NEW_DATA --out predictions.jsonl"
    )
