"""Hooks for mkdocs: the README is the site's first page, and no page is left out of the menu."""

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
    sections["Manual"] += sorted(page.name for page in DOCS.glob("*.md") if page.name not in listed)


def on_files(files, config):
    readme = (DOCS.parent / "README.md").read_text("utf-8")
    files.append(File.generated(config, "index.md", content=readme.replace("](docs/", "](")))


def on_page_markdown(markdown, **_):
    return markdown.replace("](../README.md", "](index.md")
