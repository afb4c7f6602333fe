from typing import NamedTuple

import pytest

from kinds import surface
from lmnet.cli.app import main


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs the command in a folder that holds `bench.csv`."""
    monkeypatch.chdir(tmp_path)
    X, y = surface(200)
    X.assign(torque=y).to_csv("bench.csv", index=False)

    def run(line, *more):
        with pytest.raises(SystemExit) as stop:
            main([*line.split(), *more])
        return Outcome(stop.value.code, *capsys.readouterr())

    return run
