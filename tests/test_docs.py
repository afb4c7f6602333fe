"""Every example in the manual runs, in order, each page in an empty folder."""

import re
import shlex
from pathlib import Path

import pytest

from lmnet.cli.app import main
from targets import STRICT, command

ROOT = Path(__file__).parent.parent
BLOCK = re.compile(r"^```(python|sh|c)\n(.*?)^```", re.M | re.S)
PAGES = {
    page.name: blocks
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
    if "python" in dict(blocks := BLOCK.findall(page.read_text("utf-8")))
}


@pytest.mark.parametrize("page", PAGES)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    for language, block in PAGES[page]:
        if language == "python":
            exec(compile(block, page, "exec"), names)
        elif language == "c":
            Path("main.c").write_text(block)
            command("gcc", *STRICT, "-Ifirmware", "main.c", *Path("firmware").glob("*.c"), "-lm")
            command("./a.out")
        for line in re.findall(r"^lmnet (.*)", block, re.M) if language == "sh" else ():
            with pytest.raises(SystemExit, match="0"):
                main(shlex.split(line))
    assert "lmnet" in names
