"""A model that `tune` has chosen, on the test file: `TRAIN TEST MODEL TIME`."""

import json
import sys
from dataclasses import asdict

import rec_tag
from rec_tag.cli.quiet import quiet_tensorflow
from rec_tag.registry import lookup, parse_spec

if __name__ == "__main__":
    quiet_tensorflow()
    train, test, spec, time = sys.argv[1:]
    name, options = parse_spec(spec)
    model = rec_tag.tune(name, train, time=time, **options)
    defaults, chosen = asdict(lookup(name).configure(options)), model.manifest.options
    changed = {key: value for key, value in chosen.items() if value != defaults[key]}
    changed.pop("encoder", None)  # It is picked by the language, and not searched.
    outcome, baselines = model.assess(test)
    beside = {label: baseline.metrics() for label, baseline in baselines.items()}
    print(json.dumps({"changed": changed, "metrics": outcome.metrics(), "baselines": beside}))
