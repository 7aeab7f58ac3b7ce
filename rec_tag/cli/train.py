"""Train a model, and save it for serving."""

import argparse
import json
import shlex
from collections.abc import Mapping
from typing import Any

from rec_tag import api
from rec_tag.cli.arguments import add_keep, add_options, add_read_options, add_report
from rec_tag.cli.serving import local_commands, serving_commands
from rec_tag.cli.tables import flat_metrics, metrics_table
from rec_tag.contracts import Metrics
from rec_tag.export import versions
from rec_tag.options import options_of
from rec_tag.progress import logger
from rec_tag.registry import entries
from rec_tag.tasks import TASKS
from rec_tag.trained.model import Model


def add_arguments(parser: argparse.ArgumentParser) -> None:
    models = parser.add_subparsers(dest="model", required=True, metavar="MODEL", title="models")
    for entry in entries():
        summary = f"{entry.task}: {entry.summary}".replace("%", "%%")
        model = models.add_parser(entry.name, help=summary, description=entry.summary)
        add = model.add_argument
        add("--data", metavar="PATH|NAME", help="what to learn from (default: a generated sample)")
        add("--valid", metavar="PATH", help="validation data (default: a part of --data)")
        add("--out", metavar="DIR", help=f"where to save (default: saved_models/{entry.name})")
        add("--seed", metavar="N", type=int, help="the seed of all that is random (default: 0)")
        add("--resume", action="store_true", help="go on from an interrupted run's checkpoint")
        add("--json", dest="as_json", action="store_true", help="print only the metrics, as JSON")
        add("--require", metavar="METRIC=X", action="append", help="save only if it reaches this")
        add_keep(model)
        add_report(model)
        add("--tensorboard", metavar="DIR", help="write the learning curves there")
        add("--mixed-precision", action="store_true", help="train in float16 on a GPU")
        add_read_options(model, set(TASKS[entry.task].reading_options) - {"since"})
        add_options(model, f"options of {entry.name}", options_of(entry.recipe))


def run(model: str, out: str | None = None, as_json: bool = False, **options: Any) -> None:
    generated = "data" not in options and "events" not in options
    # The sample's model gets a folder of its own, since it may not be saved beside a real one.
    out = out or f"saved_models/{model}{'-sample' if generated else ''}"
    try:
        trained = api.fit(model, out=out, **options)
    except KeyboardInterrupt:
        raise KeyboardInterrupt("To go on, repeat the command with --resume.") from None
    if trained.path is None:
        logger.info("This worker is done. The chief has saved the model.")
        return

    manifest, task = trained.manifest, trained.task
    say = logger.info if as_json else print
    title = "Validation, generated sample" if generated else "Validation"
    metrics, baselines = manifest.metrics, manifest.baselines
    if metrics:
        say(_table(title, trained, metrics, baselines))
    if (test := task.resolve_splits(options.get("data"))[1]) is not None:
        outcome, others = trained.assess(test)
        metrics = outcome.metrics()
        baselines = {name: other.metrics() for name, other in others.items()}
        say("\n" + _table("Dev", trained, metrics, baselines))
    say(f"\nSaved to {trained.path}.")
    base = trained.path.parent
    say("\n  ".join(["To serve it:", *local_commands(base, task.name)]))
    docker = serving_commands(base, versions.model_name(base), task.name)
    say("\n  ".join(["Or with TF Serving:", *docker]))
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
    return (
        f"Next:\n  python -m rec_tag.evaluate {folder} --data TEST_DATA\n"
        f"  python -m rec_tag.predict {folder} --data NEW_DATA --out predictions.jsonl"
    )
