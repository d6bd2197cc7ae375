"""Server start-up: migration, static files, preloading, and the web and worker processes."""
