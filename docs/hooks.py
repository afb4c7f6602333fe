"""Fills the command reference from the code, as the site is built."""

from typer.main import get_command
from typer.testing import CliRunner

from lmnet.cli.app import app


def on_page_markdown(markdown, **_):
    if "<!-- options -->" not in markdown:
        return markdown
    pages = []
    for name in get_command(app).commands:
        text = CliRunner().invoke(app, [name, "--help"], prog_name="lmnet").output
        pages.append(f"## {name}\n\n```text\n{text}```\n")
    return markdown.replace("<!-- options -->", "\n".join(pages))
