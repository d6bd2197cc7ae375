"""Views, with one module for each group of pages."""
