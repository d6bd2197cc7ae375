"""The `stemmarium` command. For a fast start, it imports only the module of the requested subcommand."""

import argparse
import atexit
import gc
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from analysis.errors import InputError
lazy from analysis.framework.registry import ANALYSIS_MODULES
lazy from stemmaweb.core.outages import detect_outage

# Each module's `add_command(command_name, subparsers)` adds the subparser and sets its `run` default.
MODULE_BY_COMMAND = {
    "serve": "site",
    "worker": "site",
    "health": "site",
    "invite": "site",
    "reset-password": "site",
    "backup": "backups",
    "restore": "backups",
    "token": "token",
    "inspect": "files",
    "convert": "files",
    "simulate": "simulate",
    "reproduce": "reproduce",
}


def _get_command_modules(command: str) -> dict[str, str]:
    """Map `command` to its module name. If `command` is unknown, map all commands, for the usage message."""
    if command in MODULE_BY_COMMAND:
        return {command: MODULE_BY_COMMAND[command]}
    return (
        {command: "analyses"}
        if command in ANALYSIS_MODULES
        else MODULE_BY_COMMAND | dict.fromkeys(ANALYSIS_MODULES, "analyses")
    )


def _prepare_process() -> None:
    # OpenBLAS threads synchronise with each other, and are very slow when other processes occupy a core.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports allocate many objects but little garbage, and the collection at exit is unnecessary.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)


def main(argv: Sequence[str] | None = None) -> None:
    if argv is None:
        _prepare_process()
        argv = sys.argv[1:]
    parser = argparse.ArgumentParser(prog="stemmarium", description="From a collation to a citable stemma.")
    subparsers = parser.add_subparsers(metavar="COMMAND", required=True)
    for command_name, module_name in _get_command_modules(argv[0] if argv else "").items():
        import_module(f"{__name__}.{module_name}").add_command(command_name, subparsers)
    args = parser.parse_args(argv or ["--help"])
    # Windows would otherwise encode redirected output in a code page that lacks Greek.
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    try:
        args.run(args)
        sys.stdout.flush()
    except InputError as error:
        parser.exit(2, f"stemmarium: {error}\n")
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:
        # The consumer, such as `head`, closed the pipe. Redirect stdout so that the flush at exit succeeds.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except Exception as error:
        if not (outage := detect_outage(error)):
            raise
        sys.exit(f"stemmarium: {outage.value} ({error})")
