"""Graphviz rendering of graphs with precomputed positions."""

import subprocess
import sys

_RENDER_SCRIPT = """
import sys, pygraphviz
graph = pygraphviz.AGraph(string=sys.stdin.buffer.read().decode())
sys.stdout.buffer.write(graph.draw(format=sys.argv[1], prog="nop2"))
"""


def render_dot(dot_source: str, file_format: str) -> bytes:
    """Render `dot_source` as `file_format` ("svg" or "pdf") in a subprocess, since Graphviz holds the GIL.

    No label may contain an empty line: Graphviz leaves its memory uninitialised, and may crash on freeing it.
    """
    command = [sys.executable, "-P", "-c", _RENDER_SCRIPT, file_format]
    return subprocess.run(
        command, input=dot_source.encode(), capture_output=True, check=True, timeout=60
    ).stdout
