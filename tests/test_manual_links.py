import re
from pathlib import Path

REPOSITORY_ROOT = Path(__file__).parents[1]
README_PATH, DOC_PATHS = REPOSITORY_ROOT / "README.md", sorted((REPOSITORY_ROOT / "docs").glob("*.md"))


def read_without_code_blocks(page_path):
    return re.sub(r"```.*?```", "", page_path.read_text(encoding="utf-8"), flags=re.DOTALL)


def iter_local_links(page_path):
    """Each local link, as a file and a heading."""
    for link in re.findall(
        r"\]\((?!https?:)([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", read_without_code_blocks(page_path))
    ):
        path, _, anchor = link.partition("#")
        yield (page_path.parent / path if path else page_path).resolve(), anchor


def collect_heading_anchors(page_path):
    titles = re.findall(r"^#+ (.+)", read_without_code_blocks(page_path), flags=re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def test_local_links_resolve():
    broken_links = [
        f"{page_path.name}: {target.name}#{anchor}"
        for page_path in (README_PATH, *DOC_PATHS)
        for target, anchor in iter_local_links(page_path)
        if not target.exists() or (anchor and anchor not in collect_heading_anchors(target))
    ]
    assert not broken_links


def test_readme_links_every_page():
    assert {page_path.resolve() for page_path in DOC_PATHS} <= {
        target for target, _ in iter_local_links(README_PATH)
    }
