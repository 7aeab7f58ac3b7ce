"""`rec-tag`: picks the command, and turns errors into one message and an exit status."""

import atexit
import gc
import os
import sys
from collections.abc import Sequence

from rec_tag import progress
from rec_tag.cli import (
    audit,
    compare,
    drift,
    evaluate,
    ingest,
    models,
    predict,
    recommend,
    refresh,
    serve,
    suggest,
    train,
    tune,
)
from rec_tag.cli.arguments import Parser
from rec_tag.cli.quiet import quiet_tensorflow
from rec_tag.errors import RecTagError

COMMANDS = {
    "train": train,
    "evaluate": evaluate,
    "predict": predict,
    "compare": compare,
    "tune": tune,
    "suggest": suggest,
    "audit": audit,
    "drift": drift,
    "recommend": recommend,
    "refresh": refresh,
    "ingest": ingest,
    "serve": serve,
    "models": models,
}
INTERRUPTED, PIPE_CLOSED = 130, 141  # As a shell reports SIGINT and SIGPIPE.


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command, by default that of `sys.argv`, and return its exit status."""
    parser = Parser(prog="rec-tag", description="Learn clicks, tags and classes from text.")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, module in COMMANDS.items():
        module.add_arguments(
            commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        )
    try:
        arguments = vars(parser.parse_args(argv))
        quiet_tensorflow()
        _collect_garbage_seldom()
        with progress.shown(), progress.printable_stdout():
            COMMANDS[arguments.pop("command")].run(**arguments)
    except RecTagError as error:
        print(f"error: {error}", file=sys.stderr)
        return error.exit_status
    except KeyboardInterrupt as interruption:
        print(f"\nInterrupted. {interruption}".rstrip(), file=sys.stderr)
        return INTERRUPTED
    except BrokenPipeError:
        # A reader such as `head` has had enough. Python would fail again as it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return PIPE_CLOSED
    return 0


def _collect_garbage_seldom() -> None:
    """TensorFlow makes a million lasting objects. Going over them again and again takes seconds."""
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)  # Or Python would go over them all as it exits.
