import io
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import lmnet
from kinds import surface
from lmnet.cli.fit import Method
from lmnet.regressors.catalogue import REGRESSORS

X, y = surface(200)
FIT = "fit bench.csv --target torque --method hilomot"


@pytest.mark.parametrize("method", REGRESSORS)
def test_fit_show_predict(run, method):
    fit = run("fit bench.csv --target torque --method", Method(method))
    assert fit.status == 0
    assert "held-out rows" in fit.out
    shown = run("show model.json").out
    assert shown.startswith(fit.out)
    assert "THEN torque = " in shown
    assert run("predict model.json bench.csv --out p.csv").status == 0
    assert_allclose(pd.read_csv("p.csv")["torque"], REGRESSORS[method]().fit(X, y).predict(X))


def test_columns_are_matched_by_name(run):
    run(FIT, "--target", " LOAD", "--input", "T [K]", "--input", "Speed")
    X[["speed", "T [K]"]].assign(remark="ok").to_csv("new.csv", index=False)
    result = pd.read_csv(io.StringIO(run("predict model.json new.csv").out))
    assert_allclose(result[["torque", "load"]], lmnet.load("model.json").predict(X))


def test_incomplete_rows(run):
    table = X.assign(torque=y)
    table.loc[[3, 9], "load"] = np.nan, np.inf
    table.loc[20, "torque"] = np.nan
    table.to_csv("bench.csv", index=False)
    assert "Left out 3 incomplete rows of 200" in run(FIT).err
    result = pd.read_csv(io.StringIO(run("predict model.json bench.csv").out))
    assert result["torque"].isna().to_numpy().nonzero()[0].tolist() == [3, 9]
    assert_allclose(result["torque"][10:], lmnet.load("model.json").predict(X[10:]))


def test_a_gap_mark_must_be_declared(run):
    X.assign(torque=y.mask(y.index % 20 == 0, -999)).to_csv("bench.csv", index=False)
    assert "--missing=-999" in run(FIT).err
    assert "Left out 10 incomplete rows" in run(FIT, "--missing=-999").err
    assert run(FIT, "--missing=none").status == 0


def test_units_reach_the_summary(run):
    header, body = Path("bench.csv").read_text().split("\n", 1)
    Path("bench.csv").write_text(f"{header}\nrpm,%,K,Nm\n{body}")
    summary = run(FIT).out
    assert "speed [rpm]" in summary
    assert "torque [Nm]" in summary


def test_a_formula_stays_text(run):
    X.assign(**{"=1+1": y}).to_csv("bench.csv", index=False)
    run("fit bench.csv --method hilomot --target =1+1")
    assert run("predict model.json bench.csv").out.startswith("'=1+1")


def test_three_rows(run):
    Path("bench.csv").write_text("a,torque\n1,2\n2,4\n3,6\n")
    assert "too few distinct rows" in run(FIT).err
    assert_allclose(lmnet.load("model.json").predict([[2.5]]), 5)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit absent.csv --target torque", "absent.csv"),
        ("fit bench.csv --target tourque", "did you mean 'torque'?"),
        ("fit bench.csv --target torque --input torque", "more than once"),
        ("fit bench.csv --target torque --n-models 0", "n_models should be"),
        ("fit bench.csv --target torque --out bench.csv", "would overwrite"),
        ("fit bench.csv --target torque --out no/model.json", "does not exist"),
        ("fit bench.csv --target torque --out .", "is a folder"),
        ("fit bench.csv", "--target"),
        ("show bench.csv", "not an lmnet model file"),
        ("predict absent.json bench.csv", "absent.json"),
    ],
)
def test_mistakes_get_a_message(run, line, message):
    before = Path("bench.csv").read_bytes()
    outcome = run(line)
    assert outcome.status != 0
    assert message in outcome.err
    assert outcome.out == ""
    assert [path.read_bytes() for path in Path().iterdir()] == [before]


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "lmnet", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "predict" in done.stdout
    assert "numpy" not in done.stderr
