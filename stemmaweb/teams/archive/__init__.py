"""Export and import of a tradition, with its history, as one zip file."""
