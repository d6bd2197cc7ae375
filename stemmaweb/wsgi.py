"""The WSGI application, with start-up preloading and interpreter tuning."""

import gc
import os
import sys

import django
from django.core.wsgi import get_wsgi_application
from django.urls import reverse

from analysis.framework.registry import ANALYSIS_MODULES, find_analysis
from stemmaweb.core.static_files import collect_static_files

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "stemmaweb.settings")
django.setup()
collect_static_files()
application = get_wsgi_application()
# Import every view and analysis now, so that the first requests do not wait for them.
reverse("home")
for name in ANALYSIS_MODULES:
    find_analysis(name)

# A full garbage collection pauses all threads while it traverses every cached collation. Make it rare, and
# exclude the objects created at start-up.
gc.freeze()
gc.set_threshold(20_000, 20, 20)
# A thread releases the GIL for each row that it fetches, and may wait this many seconds to reacquire it.
sys.setswitchinterval(0.001)
