"""User accounts, authentication and rate limits."""
