"""HTML as Markdown. `content.py` chooses what a file holds, and `convert.py` writes it.

turbohtml does the writing. The other modules rewrite, in the tree, what it would get wrong.
"""

from tornado_crawl.markdown.convert import markdown_of_element

__all__ = ["markdown_of_element"]
