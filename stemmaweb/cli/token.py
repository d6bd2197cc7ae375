"""The `token` command, which issues an API token."""

import argparse
import sys
from typing import Any

lazy from django.contrib.auth.hashers import make_password
lazy from django.core.exceptions import ValidationError

from analysis.errors import InputError
from stemmaweb.cli.site_setup import add_data_dir_argument, initialize_site
lazy from stemmaweb.accounts.models import User
lazy from stemmaweb.api.models import Token


def add_command(command_name: str, subparsers: Any) -> None:
    description = "Print a new API token for an account, which is created if it is new."
    parser = subparsers.add_parser(command_name, help=description, description=description)
    parser.add_argument("name", metavar="NAME", help="The account.")
    add_data_dir_argument(parser)
    parser.set_defaults(run=_run_command)


def _run_command(args: argparse.Namespace) -> None:
    initialize_site(args, create=True)
    username = User.normalize_username(args.name)
    try:
        # This also excludes the authors of imported archives, whose usernames contain a space.
        User._meta.get_field("username").clean(username, None)
    except ValidationError:
        raise InputError(
            f"NAME must be one word of up to 150 letters, digits and @.+-_, got {args.name!r}."
        ) from None
    user, is_new = User.objects.get_or_create(
        folded_name=username.casefold(), defaults={"username": username, "password": make_password(None)}
    )
    if not user.is_active:
        raise InputError(f"The account “{user}” is not active. Choose another name.")
    if is_new:
        note = (
            f"the account “{username}” is new. To use it in a browser: stemmarium reset-password {username}"
        )
        print(f"note: {note}", file=sys.stderr)
    print(Token.issue_secret(user, "From the command line"))
