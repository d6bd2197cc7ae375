"""App configuration."""

from django.apps import AppConfig


class LocalStemmataConfig(AppConfig):
    name = "stemmaweb.local_stemmata"
    # Table names, migrations, archives and backups store the label.
    label = "review"
