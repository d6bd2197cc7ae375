"""Backups of a whole installation, which any later release can restore into SQLite or PostgreSQL."""
