"""Background jobs, executed by Celery workers. The database is the record of their state."""
