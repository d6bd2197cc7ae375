"""App configuration."""

from django.apps import AppConfig


class TeamsConfig(AppConfig):
    name = "stemmaweb.teams"
    # Table names, migrations, archives and backups store the label.
    label = "sharing"
