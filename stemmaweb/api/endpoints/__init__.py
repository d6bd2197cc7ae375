"""API endpoints, which call the same services and access checks as the HTML views."""
