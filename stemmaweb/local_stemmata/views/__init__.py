"""Views of the genealogical method, computed within the request."""
