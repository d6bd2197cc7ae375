"""Commands that run the site and manage its accounts."""

import argparse
import os
import signal
import socket
import sys
from contextlib import suppress
from ipaddress import ip_address
from typing import Any

lazy import pygraphviz
lazy from django.conf import settings
lazy from django.db import connection

from stemmaweb.cli.arguments import make_integer_parser
from stemmaweb.cli.site_setup import add_data_dir_argument, initialize_site
lazy from stemmaweb.accounts.links import (
    create_first_account_path,
    create_password_reset_path,
    create_sign_up_path,
)
lazy from stemmaweb.jobs.error_handling import log_and_suppress_errors
lazy from stemmaweb.jobs.models import Worker
lazy from stemmaweb.server.supervisor import supervise_workers
lazy from stemmaweb.server.web_server import start_web_server

COMMAND_DESCRIPTIONS = {
    "serve": "Start the site and its workers on this computer.",
    "worker": "Start more workers for a site that runs elsewhere.",
    "health": "Succeed if a worker on this computer is in touch with the site.",
    "invite": "Print a one-time link that creates an account.",
    "reset-password": "Print a one-time link that sets an account's password.",
}


def add_command(command_name: str, subparsers: Any) -> None:
    parser = subparsers.add_parser(
        command_name, help=COMMAND_DESCRIPTIONS[command_name], description=COMMAND_DESCRIPTIONS[command_name]
    )
    if command_name not in ("worker", "health"):
        parser.add_argument(
            "--port", type=make_integer_parser(1, 65535), default=8000, metavar="N", help="Default: 8000."
        )
    add_data_dir_argument(parser)
    if command_name in ("serve", "worker"):
        parser.add_argument(
            "--workers",
            type=make_integer_parser(int(command_name == "worker"), 64),
            default=min(max(os.cpu_count() or 1, 2), 4),
            metavar="N",
            help="Worker processes, besides the one kept for short jobs. Default: %(default)s.",
        )
    if command_name == "serve":
        parser.add_argument(
            "--listen",
            type=ip_address,
            default="127.0.0.1",
            metavar="ADDRESS",
            help="Default: 127.0.0.1, which only this computer reaches.",
        )
    if command_name == "reset-password":
        parser.add_argument("name", metavar="NAME", help="The account.")
    handlers = (_run_server, _run_workers, _check_health, _print_sign_up_link, _print_password_reset_link)
    parser.set_defaults(run=dict(zip(COMMAND_DESCRIPTIONS, handlers, strict=True))[command_name])


def _build_base_url(args: argparse.Namespace) -> str:
    return settings.PUBLIC_URL.geturl() if settings.PUBLIC_URL else f"http://127.0.0.1:{args.port}"


def _run_server(args: argparse.Namespace) -> None:
    initialize_site(args, create=True)
    # The site must still start and serve stored data when the disk is full.
    with log_and_suppress_errors("Deleting stale worker records"):
        if args.workers:
            # Live workers register again within seconds.
            Worker.objects.all().delete()
    start_web_server(str(args.listen), args.port)
    print(f"Stemmarium is running at {_build_base_url(args)}/ (Ctrl+C stops it).")
    print(f"Your data are in {settings.DATA_DIR if connection.vendor == 'sqlite' else 'PostgreSQL'}")
    if path := create_first_account_path():
        print(f"\nOpen this link to create your account. It works once:\n{_build_base_url(args)}{path}")
    _run_supervisor(args.workers)


def _run_workers(args: argparse.Namespace) -> None:
    initialize_site(args, create=True)
    print("The workers are running (Ctrl+C stops them).")
    _run_supervisor(args.workers)


def _run_supervisor(worker_count: int) -> None:
    # Closing the terminal sends SIGHUP, on platforms that have it.
    for signal_name in {"SIGTERM", "SIGHUP"} & signal.Signals.__members__.keys():
        if signal.getsignal(signal.Signals[signal_name]) != signal.SIG_IGN:
            signal.signal(signal.Signals[signal_name], signal.default_int_handler)
    sys.stdout.flush()
    _warn_without_graphviz()
    with suppress(KeyboardInterrupt):
        supervise_workers(worker_count)


def _warn_without_graphviz() -> None:
    """The pygraphviz wheel links to system libraries that a minimal Linux server may lack."""
    try:
        # Resolves the lazy import.
        _ = pygraphviz.AGraph
    except ImportError as error:
        print(
            f"Diagrams and PDFs will fail ({error}). On Debian or Ubuntu, fix it with:\n"
            "apt install libglib2.0-0 libx11-6 libxext6 libxrender1 fonts-noto-core",
            file=sys.stderr,
        )


def _check_health(args: argparse.Namespace) -> None:
    initialize_site(args, migrate=False)
    if not Worker.objects.filter_live().filter(name__startswith=f"{socket.gethostname()}:").exists():
        sys.exit("No worker on this computer is in touch with the site.")
    print("ok")


def _print_sign_up_link(args: argparse.Namespace) -> None:
    initialize_site(args)
    print(_build_base_url(args) + create_sign_up_path())


def _print_password_reset_link(args: argparse.Namespace) -> None:
    initialize_site(args)
    print(_build_base_url(args) + create_password_reset_path(args.name))
