"""Agreement between witnesses: its tables, its significance, and the groups that it reveals."""
