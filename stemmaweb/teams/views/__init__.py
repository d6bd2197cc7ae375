"""Views for the Team tab, and for joining, importing and restoring traditions."""
