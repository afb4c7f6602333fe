import io
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import lmnet
from kinds import surface
from lmnet.cli.options import Method
from lmnet.regressors.catalogue import REGRESSORS
from lmnet.runtime.progress import Progress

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


def test_predict_adds_the_band_and_the_domain(run):
    run(FIT)
    X.assign(speed=X["speed"].mask(X.index == 1, 9000).mask(X.index == 2)).to_csv(
        "new.csv", index=False
    )
    outcome = run("predict model.json new.csv --level 0.5")
    result = pd.read_csv(io.StringIO(outcome.out))
    assert list(result) == ["torque", "torque_lower", "torque_upper", "in_domain"]
    assert result["in_domain"][:3].tolist() == [True, False, False]
    assert "outside the training data: 1" in outcome.err
    band = lmnet.load("model.json").predict_interval(X[3:], 0.5)
    assert_allclose(result[["torque_lower", "torque_upper"]][3:].T, band)


def test_options_reach_the_model(run):
    assert (
        run(
            "fit bench.csv --target torque --n-members 2 --n-models 3 --locality 0.2 --premise LOAD"
        ).status
        == 0
    )
    model = lmnet.load("model.json")
    assert (model.n_models_, model.locality, model.premise) == (6, 0.2, ["load"])
    assert (
        "--tolerance does not apply to --method auto"
        in run("fit bench.csv --target torque --tolerance 1").err
    )


@pytest.mark.parametrize("members", ["1", "3"])
def test_ctrl_c_saves_the_best_model_so_far(run, monkeypatch, members):
    update = Progress.update

    def update_then_interrupt(progress, message, done=None):
        update(progress, message, done)
        if message.startswith("size 3") and first.acquire(blocking=False):
            os.kill(os.getpid(), signal.SIGINT)
            while not progress.halted():
                time.sleep(0.01)

    first = threading.Lock()
    monkeypatch.setattr(Progress, "update", update_then_interrupt)
    outcome = run("fit bench.csv --target torque --n-members", members)
    assert outcome.status == 0
    assert "it was interrupted" in outcome.out
    assert lmnet.load("model.json").score(X, y) > 0.9
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_a_blank_line_in_a_single_column_is_a_row(run):
    run(FIT, "--input", "load")
    Path("new.csv").write_text("load\n0.1\n\n0.3\n")
    result = pd.read_csv(io.StringIO(run("predict model.json new.csv --out -").out))
    assert result["torque"].isna().tolist() == [False, True, False]


def test_reports(run):
    assert run(FIT, "--report", "fit.html").status == 0
    assert run("report model.json bench.csv").status == 0
    assert Path("fit.html").read_text("utf-8") == Path("report.html").read_text("utf-8")
    assert "would overwrite" in run(FIT, "--out", "new", "--report", "new").err


@pytest.mark.parametrize(
    "line",
    [
        f"{FIT} --out link",
        f"{FIT} --report link",
        "identify bench.csv --target torque --out link",
        "identify bench.csv --target torque --report link",
        "predict model.json bench.csv --out link",
        "simulate model.json bench.csv --out link",
        "report model.json bench.csv --out link",
        "suggest bench.csv --target torque --out link",
        "export bench.csv --to table --out link",
    ],
)
def test_no_command_overwrites_its_input(run, line):
    before = Path("bench.csv").read_bytes()
    Path("link").symlink_to("bench.csv")
    assert "would overwrite" in run(line).err
    assert Path("bench.csv").read_bytes() == before


def test_groups_and_compare(run):
    X.assign(torque=y, day=[f"d{k % 8}" for k in range(len(X))]).to_csv("days.csv", index=False)
    fit = run("fit days.csv --target torque --method hilomot --max-models 3 --group Day")
    assert "held out in 8 groups" in fit.out
    assert "day" not in lmnet.load("model.json").feature_names_in_
    shown = run("compare days.csv --target torque --method lolimot --model model.json --group day")
    assert [line.split()[0] for line in shown.out.splitlines()[2:4]] == ["lolimot", "model.json"]
    assert "standard_error" in shown.out
    assert "in 8 groups" in shown.out
    assert "did you mean" in run("compare days.csv --target torque --group dai").err
