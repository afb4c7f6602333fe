import sys
from pathlib import Path

import casadi
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import lmnet
from kinds import surface


@pytest.fixture
def model(run):
    lmnet.save(model := lmnet.HilomotRegressor(3).fit(*surface()), "model.json")
    return model


@pytest.mark.parametrize(
    ("options", "file", "content"),
    [
        ("c --name pump --dtype float64", "out/pump.h", b"typedef double pump_real"),
        ("onnx", "out", b"input_names"),
        ("fmu --sources-only", "out", b"sources/model_fmi.c"),
    ],
)
def test_targets(run, model, options, file, content):
    assert run(f"export model.json --out out --to {options}").status == 0
    assert content in Path(file).read_bytes()


def test_casadi_loads_the_file(run, model):
    run("export model.json --to casadi --out m.casadi")
    point = [1000, 0.5, 320]
    assert_allclose(float(casadi.Function.load("m.casadi")(point)), model.predict([point]))


def test_a_table(run, model):
    done = run("export model.json --to table --out t.csv --axis Speed=0,1000,3000 --axis load=4")
    assert "torque: interpolation is off by at most" in done.out
    assert "'T [K]' is held at" in done.err
    assert pd.read_csv("t.csv").shape == (12, 5)


def test_mistakes(run, model, monkeypatch):
    assert "does not apply" in run("export model.json --to onnx --out m --axis load").err
    assert "would overwrite" in run("export model.json --to onnx --out model.json").err
    assert "load=0.5" in run("export model.json --to table --out t --fixed load").err
    monkeypatch.setitem(sys.modules, "onnx", None)
    assert "pip install '.[onnx]'" in run("export model.json --to onnx --out m").err
