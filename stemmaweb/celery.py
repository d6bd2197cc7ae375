"""The Celery application."""

import os

from celery import Celery
from django.conf import settings
lazy from kombu.transport.sqlalchemy import Transport

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "stemmaweb.settings")

app = Celery("stemmarium", include=["stemmaweb.jobs.tasks"])
app.config_from_object("django.conf:settings", namespace="CELERY")

if settings.BROKER_FILE:
    # Set on the class: as a transport option it would be passed to SQLAlchemy, which rejects it.
    Transport.polling_interval = 0.1
