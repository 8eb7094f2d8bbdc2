"""A model's Markdown as HTML that is safe to put in a page."""

from html import escape

from markdown_it import MarkdownIt

MAX_CHARACTERS = 200_000

# Raw HTML stays text. An image would tell its host that it was seen, so it is only a link.
_MARKDOWN = MarkdownIt("js-default", {"breaks": True}).disable("image")


def to_html(text: str) -> str:
    if len(text) > MAX_CHARACTERS:
        return f"<pre>{escape(text)}</pre>"
    tokens = _MARKDOWN.parse(text)
    for token in (child for block in tokens for child in block.children or ()):
        if token.type == "link_open":
            token.attrs.update(target="_blank", rel="noopener noreferrer")
    return _MARKDOWN.renderer.render(tokens, _MARKDOWN.options, {})
