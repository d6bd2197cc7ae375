"""Team review of local stemmata: proposals, statuses, history and re-import."""
