import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import lmnet
from plants import linear, noisy, nrmse, steps

IDENTIFY = "identify run0.csv run1.csv --target level --max-models 1"


def table(seed, n_rows=300):
    u = steps(n_rows, seed)
    return pd.DataFrame(
        {"Time [s]": 0.1 * np.arange(n_rows), "valve": u, "level": noisy(linear(u))}
    )


@pytest.fixture
def runs(run):
    for seed in range(3):
        table(seed).to_csv(f"run{seed}.csv", index=False)


def test_identify_show_simulate(run, runs):
    found = run(IDENTIFY)
    assert "600 samples in 2 runs. The sample time is 0.1." in found.out
    assert "Inputs: valve\n" in found.out
    assert "THEN" in run("show model.json").out
    outcome, test = run("simulate model.json run2.csv"), table(2)
    result = pd.read_csv(io.StringIO(outcome.out))
    assert list(result) == ["level", "level_lower", "level_upper"]
    assert_allclose(
        result["level"], lmnet.load("model.json").simulate(test["valve"], test["level"][:10])
    )
    assert nrmse(test["level"].to_numpy(), result["level"].to_numpy()) < 0.03
    assert all(word in outcome.err for word in ("free-run", "one-step", "linear_rmse"))

    test[["valve"]].assign(valve=np.append(np.zeros(200), np.full(100, 9))).to_csv(
        "inputs.csv", index=False
    )
    outcome = run("simulate model.json inputs.csv --out free.csv")
    assert "starts at rest" in outcome.err
    assert outcome.err.count("leaves the known range at step 20") == 1


def test_mistakes(run, runs):
    run(IDENTIFY)
    assert "use lmnet simulate" in run("predict model.json run2.csv").err
    table(2).assign(**{"Time [s]": np.arange(300.0)}).to_csv("slow.csv", index=False)
    assert "sample time of 1, but the model's is 0.1" in run("simulate model.json slow.csv").err
    table(1).drop(100).to_csv("run1.csv", index=False)
    outcome = run(IDENTIFY)
    assert outcome.status == 1
    assert "run1.csv, the time stamps are uneven: line 102" in outcome.err
    table(0).assign(level=np.nan).to_csv("empty.csv", index=False)
    assert "column 'level' has no values" in run("identify empty.csv --target level").err
    run("fit bench.csv --target torque --method lolimot")
    assert "use lmnet predict" in run("simulate model.json run2.csv").err
