"""Collects the static files for WhiteNoise at start-up, so that installation needs no build step."""

import hashlib
from pathlib import Path

from django.conf import settings
from django.contrib.staticfiles import finders
from django.core.management import call_command
from whitenoise.storage import CompressedManifestStaticFilesStorage

from stemmaweb.core.process_locks import hold_process_lock

# Large files in the libraries' directories that no page loads.
_IGNORE_PATTERNS = [
    "*.map",
    "redoc*",
    "widgetbundle.js",
    "datasets",
    "templates",
    "htmax-*",
    "htmx-4*",
    "ext",
]


class ModuleAwareStorage(CompressedManifestStaticFilesStorage):
    """Rewrites font URLs and ES module imports to hashed file names."""

    # Django's own patterns tokenise the libraries' 6 MB of bundles, which takes several seconds.
    patterns = (
        ("*.css", (r'(?P<matched>url\("(?P<url>fonts/[^"]+)"\))',)),
        ("*.js", ((r'(?P<matched> "(?P<url>\./[\w-]+\.js)";)', ' "%(url)s";'),)),
    )


def collect_static_files() -> None:
    """Fill `STATIC_ROOT`. Nothing is written if it is current, so a server with a full disk still starts."""
    stamp_path = Path(settings.STATIC_ROOT) / "sources.sha256"
    with hold_process_lock("static"):
        source_digest = _hash_source_files()
        if not stamp_path.exists() or stamp_path.read_text() != source_digest:
            call_command(
                "collectstatic",
                clear=True,
                ignore_patterns=_IGNORE_PATTERNS,
                interactive=False,
                skip_checks=True,
                verbosity=0,
            )
            stamp_path.write_text(source_digest)


def _hash_source_files() -> str:
    digest = hashlib.sha256()
    for finder in finders.get_finders():
        for name, storage in sorted(finder.list(_IGNORE_PATTERNS), key=lambda entry: entry[0]):
            digest.update(name.encode() + Path(storage.path(name)).read_bytes())
    return digest.hexdigest()
