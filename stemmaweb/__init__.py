"""The Stemmarium site and its command line."""
