"""Progress as a terminal, a notebook and a log see it."""

import builtins
import io
import pickle
import re
import subprocess
import sys
import types
from concurrent.futures import ThreadPoolExecutor

import pytest

from lmnet.runtime import progress as module
from lmnet.runtime.progress import Progress

MARKUP = "torque [bold] [/Nm] {0} :smile:"


@pytest.fixture
def shares(monkeypatch, capsys):
    """Gives the percentages in the log so far, with a line for each update."""
    monkeypatch.setattr(module._Log, "interval", 0.0)
    return lambda: [int(share) for share in re.findall(r"(\d+)%", capsys.readouterr().err)]


def test_parts_move_one_bar_forwards(shares):
    with Progress("Fit", True) as progress:
        for turns in (4, 3):
            member = progress.part("member", turns)
            for done in (0.4, 0.2, None, 7):
                member.update("size", done)
        progress.part("last", 1).part("inner", 2).update("size", 1)
        progress.update("refining", 0.1)
    assert shares() == [10, 10, 10, 25, 35, 35, 35, 50, 75, 75]


def test_threads_never_move_it_backwards(shares):
    with Progress("Fit", True) as progress, ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda k: progress.update("size", (1 + k * 37 % 100) / 100), range(400)))
    seen = shares()
    assert len(seen) == 400
    assert seen == sorted(seen)


def test_a_log_gets_few_plain_lines(capsys, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    with Progress("Fit", True) as progress:
        for k in range(100):
            progress.update(MARKUP, k / 100)
    assert re.fullmatch(rf"Fit: {re.escape(MARKUP)} \(\d+\.\d s\)\n", capsys.readouterr().err)


def test_a_terminal_gets_a_bar_with_the_text_as_it_is(monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setattr(sys, "stderr", Terminal())
    monkeypatch.setattr("os.environ", {"TERM": "xterm", "COLUMNS": "100"})
    with Progress("Fit", True) as progress:
        progress.update(MARKUP, 0.5)
    shown = sys.stderr.getvalue()
    assert re.search(rf"━.*50%.*{re.escape(MARKUP)}", shown)
    assert re.search(rf"Fit: {re.escape(MARKUP)} \(\d+\.\d s\)\n$", shown)


def test_a_notebook_gets_one_output_that_changes(monkeypatch):
    shown = []
    output = types.SimpleNamespace(update=lambda value, raw=False: shown.append(value))
    display = types.SimpleNamespace(display=lambda value, display_id: output)
    monkeypatch.setitem(sys.modules, "IPython.display", display)
    shell = type("ZMQInteractiveShell", (), {})
    monkeypatch.setattr(builtins, "get_ipython", shell, raising=False)
    monkeypatch.setattr(module._NotebookBar, "interval", 0.0)
    with Progress("Fit", True) as progress:
        progress.update(MARKUP, 0.5)
    monkeypatch.undo()
    assert "50%" in shown[0]._repr_mimebundle_([], [])["text/html"]
    assert MARKUP in shown[1]["text/plain"]


def test_silence_imports_nothing():
    script = (
        "import sys; from lmnet.runtime.progress import Progress\n"
        "with Progress('Fit', False) as progress: progress.part('a').update('b', 0.5)\n"
        "assert 'rich' not in sys.modules"
    )
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (run.returncode, run.stdout, run.stderr) == (0, "", "")


def test_a_copy_is_silent_and_keeps_the_deadline(capsys):
    with Progress("Fit", True, 1e-9) as progress, pickle.loads(pickle.dumps(progress)) as copy:
        copy.update("size", 0.5)
    assert copy.halted() == "it reached time_limit"
    assert capsys.readouterr().err == ""
