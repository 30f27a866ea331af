"""Hooks for mkdocs: the README and the changelog are pages, and the menu has every page."""

from pathlib import Path

from mkdocs.structure.files import File

DOCS = Path(__file__).parent.parent


def on_config(config):
    sections = {
        title: pages
        for entry in config.nav
        if isinstance(entry, dict)
        for title, pages in entry.items()
    }
    listed = [page for pages in sections.values() for page in pages]
    pages = (page.relative_to(DOCS).as_posix() for page in DOCS.rglob("*.md"))
    sections["The project"] += sorted(page for page in pages if page not in listed)


def on_files(files, config):
    for name, page in {"README.md": "index.md", "CHANGELOG.md": "CHANGELOG.md"}.items():
        text = (DOCS.parent / name).read_text("utf-8")
        files.append(File.generated(config, page, content=text.replace("](docs/", "](")))


def on_page_markdown(markdown, **_):
    return markdown.replace("](../README.md", "](index.md")
