"""A page's Markdown, without a crawl, and a folder's files, after one."""

from pathlib import Path

import yaml

from tornado_crawl.markdown.file import Writer
from tornado_crawl.model.messages import Response, Task


def converted(markup):
    """Return the front matter and the content."""
    response = Response(
        body=markup.encode(), content_type="text/html; charset=utf-8", started=1.8e9
    )
    text = Writer().notes_of(Task("http://a/d/p"), response).markdown.decode()
    front, content = text.removeprefix("---\n").split("\n---\n\n", 1)
    return yaml.safe_load(front), content


def markdown(markup):
    return converted(markup)[1].removesuffix("\n")


def files(folder="md"):
    return {path.name: path.read_text("utf-8") for path in Path(folder).rglob("*.md")}


def contents(folder="md"):
    return {name: text.split("\n---\n\n", 1)[1] for name, text in files(folder).items()}
