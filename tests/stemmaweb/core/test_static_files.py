"""Collection, caching and compression of static files."""

import gzip
import re

import pytest
from django.templatetags.static import static

from stemmaweb import settings as production_settings
from stemmaweb.core.static_files import collect_static_files

GZIP_HEADERS = {"Accept-Encoding": "gzip"}


@pytest.fixture
def source_directory(settings, tmp_path):
    directory = tmp_path / "source"
    directory.mkdir()
    (directory / "page.js").write_text('import { draw } from "./figures.js";\n' + "draw();\n" * 100)
    (directory / "figures.js").write_text("export function draw() {}\n")
    settings.STATICFILES_DIRS = [directory]
    settings.STATIC_ROOT = tmp_path / "static"
    settings.STORAGES = production_settings.STORAGES
    collect_static_files()
    return directory


def test_static_file_is_compressed_and_immutable(source_directory, client):
    url = static("page.js")
    plain_response, gzip_response = client.get(url), client.get(url, headers=GZIP_HEADERS)
    assert gzip.decompress(gzip_response.getvalue()) == plain_response.getvalue()
    assert "immutable" in gzip_response["Cache-Control"]
    assert gzip_response["Content-Type"] == plain_response["Content-Type"]


def test_module_url_changes_with_imported_module(source_directory, client):
    old_url = static("page.js")
    (source_directory / "figures.js").write_text("export function draw() { return 1; }\n")
    collect_static_files()
    assert static("page.js") != old_url
    imported_name = re.search(r'"\./(.+?)"', client.get(static("page.js")).getvalue().decode())[1]
    assert b"return 1" in client.get(f"/static/{imported_name}").getvalue()


def test_unchanged_static_files_are_not_rewritten(source_directory, settings):
    def get_modification_times():
        return {path: path.stat().st_mtime_ns for path in settings.STATIC_ROOT.rglob("*")}

    expected = get_modification_times()
    collect_static_files()
    assert get_modification_times() == expected


@pytest.mark.parametrize(("fetch_site", "expected_encoding"), [("same-origin", "gzip"), ("cross-site", None)])
def test_page_is_compressed_unless_cross_site(owner_client, fetch_site, expected_encoding):
    response = owner_client.get("/", headers=GZIP_HEADERS | {"Sec-Fetch-Site": fetch_site})
    assert response.get("Content-Encoding") == expected_encoding
