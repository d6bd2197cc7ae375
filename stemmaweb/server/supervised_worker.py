"""A Celery worker that exits with its supervisor. The command-line argument is the queue name."""

import gc
import os
import sys
import threading
import warnings

lazy from celery.exceptions import SecurityWarning

lazy from stemmaweb.celery import app


def _exit_when_supervisor_exits() -> None:
    # Standard input is a pipe from the supervisor, and closes however the supervisor exits.
    os.read(0, 1)
    os._exit(0)


if __name__ == "__main__":
    # Imports create many objects and little garbage, so frequent collections only slow the start.
    gc.set_threshold(50_000)
    threading.Thread(target=_exit_when_supervisor_exits, daemon=True).start()
    if hasattr(os, "nice"):
        # CPU priority: the web server first, then short jobs, then long ones.
        os.nice(5 if sys.argv[1] == "quick" else 10)
    # Celery's warning about running as root concerns pickled messages, and these are JSON.
    warnings.simplefilter("ignore", SecurityWarning)
    os.environ["CELERY_SKIP_CHECKS"] = "1"
    disabled_feature_flags = ["--without-gossip", "--without-mingle", "--without-heartbeat"]
    app.worker_main(
        [
            "--quiet",
            "worker",
            "--pool=solo",
            "--loglevel=WARNING",
            "--queues",
            sys.argv[1],
            *disabled_feature_flags,
        ]
    )
