"""Template helpers for links into a tradition."""
