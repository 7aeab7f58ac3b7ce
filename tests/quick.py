"""Options that make each model quick on the planted data, and the variants worth checking."""

from dataclasses import fields

from rec_tag.registry import lookup, parse_spec

QUICK = {
    # click
    "rnn": "units=32,epochs=3",
    # tagging
    # classification
}

# Checked by .ci/full.
VARIANTS = [
    # click
    "rnn:cell=gru",
    "rnn:cell=rnn",
    "rnn:history=20,l2=0.0001,refit=true",
    # tagging
    # classification
]


def quick_options(spec, encoder):
    name, options = parse_spec(spec)
    if "encoder" in {field.name for field in fields(lookup(name).recipe)}:
        options.setdefault("encoder", encoder)
    return name, parse_spec(f"{name}:{QUICK.get(name, '')}")[1] | options
