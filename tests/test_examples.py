import runpy
import sys
from pathlib import Path

import pytest

import lmnet

EXAMPLES = Path(__file__).parent.parent / "examples"


def run(script, argument, monkeypatch):
    monkeypatch.setattr(sys, "argv", [script, str(argument)])
    runpy.run_path(str(EXAMPLES / script), run_name="__main__")


@pytest.mark.parametrize(
    ("script", "n_figures"),
    [("smoothness_paper.py", 4), ("fractal_paper.py", 2), ("overview.py", 1)],
)
def test_a_papers_figures_are_drawn(script, n_figures, tmp_path, monkeypatch):
    run(script, tmp_path, monkeypatch)
    assert len(list(tmp_path.glob("*.png"))) == n_figures


def test_the_pump_bench_writes_a_table_with_units(tmp_path, monkeypatch):
    run("pump.py", tmp_path / "pump.csv", monkeypatch)
    assert lmnet.read_table(tmp_path / "pump.csv").attrs["units"]["power"] == "kW"


def test_the_predictive_controller_reaches_its_set_points():
    errors = runpy.run_path(str(EXAMPLES / "mpc.py"))["main"]()
    assert max(map(abs, errors)) < 0.01


def test_a_clean_row_in_a_corner_is_no_suspect():
    frame = runpy.run_path(str(EXAMPLES / "pump.py"))["measure"]().round(4)
    model = lmnet.LMNRegressor(max_models=6, locality=0.3).fit(frame.iloc[:, :3], frame["power"])
    assert model.suspects_.empty
