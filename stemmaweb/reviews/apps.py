"""App configuration."""

from django.apps import AppConfig


class ReviewsConfig(AppConfig):
    name = "stemmaweb.reviews"
    # Table names, migrations, archives and backups store the label.
    label = "teamwork"
