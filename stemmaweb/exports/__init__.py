"""Downloads of a tradition: exports for other programs, and the original uploaded files."""
