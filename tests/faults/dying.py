"""`python dying.py SIGNAL MODULE:FUNCTION N ARGUMENTS...` runs rec-tag, and gets that signal as
that function returns for the Nth time."""

import os
import pkgutil
import signal
import sys

from rec_tag.cli.main import main

name, target, nth, *arguments = sys.argv[1:]
owner, _, attribute = target.replace(":", ".").rpartition(".")
function, calls = pkgutil.resolve_name(target), []


def fatal(*args, **kwargs):
    result = function(*args, **kwargs)
    calls.append(target)
    if len(calls) == int(nth):
        os.kill(os.getpid(), signal.Signals[name])
    return result


signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job would ignore it.
setattr(pkgutil.resolve_name(owner), attribute, fatal)
sys.exit(main(arguments))
