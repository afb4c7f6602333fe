import json
import re
from functools import cache

import casadi
import control
import numpy as np
import onnx
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.interpolate import RegularGridInterpolator

import lmnet
from kinds import KINDS, surface, two_outputs
from lmnet import export
from lmnet.export.subject import TOLERANCES, distinct
from lmnet.model.loop import Loop, Wiring
from targets import AWKWARD, CORTEX, STRICT, Compiled, command, mismatch, onnx_session

X, Y = two_outputs()
RNG = np.random.default_rng(1)


def skewed():
    X = np.column_stack([np.exp(2 * RNG.normal(size=300)), 1e5 + RNG.random(300), np.ones(300)])
    model = lmnet.LMNRegressor(3).fit(X, y := np.log(X[:, 0]) * (X[:, 1] - 1e5))
    assert model.network_.features.warp
    return model, X, y


def holed():
    keeps = np.hypot(X["speed"] / 3000 - 0.5, X["load"] - 0.5) > 0.35
    return lmnet.LatticeRegressor(9, layout="offset").fit(X[keeps], Y[keeps]), X, Y


def rough():
    """Radial units with small weights."""
    X = np.random.default_rng(2).random((40, 3))
    y = np.sin(9 * X[:, 0]) * np.cos(7 * X[:, 1]) + np.random.default_rng(3).normal(0, 0.1, 40)
    model = lmnet.LMNRegressor(n_members=2).fit(X, y)
    assert model.network_.added_units
    return model, X, y


SPECIAL = {
    "rough": rough,
    "warped": skewed,
    "absent-cells": holed,
    "corrected": lambda: (lmnet.LMNRegressor(4).fit(X, Y).partial_fit(X[:50], Y[:50] * 1.1), X, Y),
    "one-model": lambda: (lmnet.HilomotRegressor(1).fit(X, Y), X, Y),
    "cubic": lambda: (lmnet.LolimotRegressor(3, degree=3, consequent=[2, 0]).fit(X, Y), X, Y),
    "large": lambda: (lmnet.LMNRegressor(30).fit(*surface(noise=0)), *surface(noise=0)),
}


@cache
def case(name):
    """A model, points inside its data and up to five standard deviations out, and its ranges."""
    model, inputs, outputs = SPECIAL[name]() if name in SPECIAL else (KINDS[name]().fit(X, Y), X, Y)
    inputs = np.asarray(inputs)
    beyond = inputs.mean(axis=0) + inputs.std(axis=0) * RNG.uniform(-5, 5, (300, inputs.shape[1]))
    points = np.vstack([inputs[:200], beyond]).astype(np.float32).astype(float)
    return model, points, np.ptp(np.reshape(outputs, (len(inputs), -1)), axis=0)


every_model = pytest.mark.parametrize("name", [*KINDS, *SPECIAL])
both_types = pytest.mark.parametrize("dtype", TOLERANCES)


def far(points):
    return np.sign(points[200:240] - points.mean(axis=0)) * np.logspace(3, 37, 40)[:, None]


@every_model
@both_types
def test_c(name, dtype):
    model, points, spread = case(name if (name, dtype) != ("stack", "float32") else "rough")
    compiled = Compiled(model, dtype)
    assert (
        mismatch(model.predict(points), compiled.predict(points, len(spread)), spread)
        < TOLERANCES[dtype]
    )
    assert np.mean(compiled.in_domain(points) == model.in_domain(points)) > (
        0.995 if dtype == "float32" else 0.9999
    )
    assert np.isfinite(compiled.predict(far(points), len(spread))).all()
    assert not compiled.in_domain(np.vstack([far(points), np.nan * points[0]])).any()
    assert compiled.call("self_test") == 0


@every_model
@both_types
def test_onnx(name, dtype):
    model, points, spread = case(name if (name, dtype) != ("stack", "float32") else "rough")
    session = onnx_session(model, dtype)
    assert (
        mismatch(model.predict(points), session.run(None, {"x": points.astype(dtype)})[0], spread)
        < TOLERANCES[dtype]
    )
    assert np.isfinite(session.run(None, {"x": far(points).astype(dtype)})[0]).all()


@every_model
def test_casadi(name):
    model, points, spread = case(name)
    function, x = export.to_casadi(model), casadi.SX.sym("x", points.shape[1])
    assert mismatch(model.predict(points), function(points.T).full().T, spread) < 1e-9
    slopes = casadi.Function("slopes", [x], casadi.hessian(function(x)[0], x))
    assert all(
        np.isfinite(part.full()).all() for part in slopes(np.vstack([points, far(points)]).T)
    )
    expected = model.gradient(points[:50]).reshape(50, len(spread), -1)[:, 0]
    assert_allclose(slopes(points[:50].T)[1].full().T, expected, rtol=1e-5, atol=1e-7)


@every_model
def test_the_interpreter_and_the_derivatives_of_the_lowering(name):
    model, points, spread = case(name)
    wiring = Wiring(3, len(spread), 0, np.arange(3), np.arange(0))
    loop = Loop(wiring, model.network_)
    found = loop.outputs(loop.run(np.empty((1, 0)), points)[:-1])
    assert mismatch(model.predict(points), found, spread) < 1e-9
    slopes = [loop.graph.jacobian(x) for x in points[::25]]
    assert_allclose(slopes, model.network_.gradient(points[::25]), rtol=1e-5, atol=1e-7)


@every_model
def test_control(name):
    model, points, spread = case(name)
    system = export.to_control(model)
    assert mismatch(model.predict(points[::10]), [system(x) for x in points[::10]], spread) < 1e-9


@pytest.mark.parametrize(
    "name", ["committee", "fractal-limited", "absent-cells", "gath-geva", "lolimot", "warped"]
)
def test_c_compiles_for_a_cortex_m4_without_writable_data_or_other_libraries(name, tmp_path):
    _, source = export.to_c(case(name)[0], tmp_path)
    command(*CORTEX, *STRICT, "-Os", "-c", source, "-o", tmp_path / "m.o")
    symbols = [
        line.split()[-2:] for line in command("arm-none-eabi-nm", tmp_path / "m.o").splitlines()
    ]
    assert {kind for kind, _ in symbols} <= set("TtRrU")
    assert {symbol for kind, symbol in symbols if kind == "U"} <= {
        "expf",
        "sinf",
        "asinhf",
        "sqrtf",
        "memset",
        "memcpy",
    }


def test_twenty_models_on_five_inputs_fit_in_4_kb(tmp_path):
    inputs = RNG.random((2000, 5))
    header, source = export.to_c(
        lmnet.HilomotRegressor(20).fit(inputs, np.sin(4 * inputs).prod(axis=1)), tmp_path
    )
    command(*CORTEX, *STRICT, "-Os", "-DMODEL_WITHOUT_DOMAIN", "-c", source, "-o", tmp_path / "m.o")
    flash = int(command("arm-none-eabi-size", tmp_path / "m.o").splitlines()[1].split()[3])
    assert int(re.search(r"constant tables +(\d+)", header.read_text())[1]) < flash < 4000


@cache
def awkward():
    frame = pd.DataFrame(RNG.random((100, len(AWKWARD))), columns=AWKWARD)
    frame.attrs["units"] = {"T [°C]": "*/ µm\n"}
    return lmnet.HilomotRegressor(2).fit(frame[AWKWARD[:-2]], frame[AWKWARD[-2:]])


MAIN = """
#include <stdio.h>
#include "one.h"
#include "two.h"
int main(void) {
    for (int j = 0; j < ONE_N_INPUTS; j++) puts(one_input_names[j]);
    printf("%d %d %d\\n", ONE_IN_Eng_Speed, ONE_IN_Eng_Speed_, ONE_IN_int);
    return one_self_test() + two_self_test();
}
"""


def test_two_models_link_and_keep_their_names(tmp_path):
    sources = (
        export.to_c(awkward(), tmp_path, "one")[1],
        export.to_c(case("lolimot")[0], tmp_path, "two", np.float64)[1],
    )
    (tmp_path / "main.c").write_text(MAIN)
    command("gcc", *STRICT, tmp_path / "main.c", *sources, "-o", tmp_path / "main", "-lm")
    assert command(tmp_path / "main").splitlines() == [*AWKWARD[:-2], "1 0 3"]


def test_the_self_test_notices_a_wrong_table(tmp_path):
    _, source = export.to_c(case("hilomot")[0], tmp_path)
    broken = re.sub(r"(y_table_\d+\[.*\n +)", r"\g<1>1", source.read_text())
    source.write_text(broken + "int main(void) { return model_self_test() == 0; }")
    command("gcc", source, "-o", tmp_path / "main", "-lm")
    assert command(tmp_path / "main") == ""


def test_names_survive_the_other_targets(tmp_path):
    export.to_onnx(awkward(), tmp_path / "m.onnx")
    onnx.checker.check_model(file := onnx.load(tmp_path / "m.onnx"), full_check=True)
    facts = {entry.key: json.loads(entry.value) for entry in file.metadata_props}
    assert facts["input_names"] + facts["output_names"] == AWKWARD
    assert (file.ir_version, file.opset_import[0].version) == (8, 17)
    function = export.to_casadi(awkward(), by_name=True)
    assert function.name_in() + function.name_out() == AWKWARD
    system = export.to_control(awkward())
    assert isinstance(system, control.NonlinearIOSystem)
    assert system.input_labels == ["Eng_Speed_", *AWKWARD[1:-2]]
    export.to_table(awkward(), tmp_path / "m.csv", ["int"])
    assert list(pd.read_csv(tmp_path / "m.csv")) == [
        *(name.replace("=1", "'=1") for name in AWKWARD),
        "in_domain_",
    ]


@given(st.lists(st.text("a._", max_size=3)))
def test_names_never_collapse(names):
    result = distinct(names, lambda name: name.replace(".", "_"))
    assert len(set(result)) == len(names)
    assert {name for name in names if "." not in name} <= set(result) or len(set(names)) < len(
        names
    )


def test_a_table_states_its_worst_error():
    model = case("refined")[0]
    table = export.to_table(
        model, axes={"load": 6, "speed": [0, 500, 2000, 3000]}, fixed={"T [K]": 320}
    )
    assert_array_equal(table[list(Y)], model.predict(table[list(X)]))
    assert (table["load"].min(), table["load"].max()) == (X["load"].min(), X["load"].max())
    lookup = RegularGridInterpolator(
        [table["load"].unique(), table["speed"].unique()], table["torque"].to_numpy().reshape(6, 4)
    )
    dense = export.to_table(
        model, axes={"load": 301, "speed": np.linspace(0, 3000, 301)}, fixed={"T [K]": 320}
    )
    worst = np.abs(lookup(dense[["load", "speed"]]) - dense["torque"]).max()
    assert_allclose(table.attrs["worst_error"]["torque"], worst, rtol=0.01)


@pytest.mark.parametrize(
    "call",
    [
        export.to_casadi,
        export.to_control,
        export.to_table,
        *(lambda m, f=f: f(m, "out") for f in (export.to_c, export.to_onnx, export.to_fmu)),
    ],
)
def test_a_users_basis_is_refused_and_nothing_is_written(call, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ValueError, match="'sqrt' is a Python function"):
        call(lmnet.HilomotRegressor(2, basis=np.sqrt).fit(X, Y))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m, p: export.to_c(m, p, "my model"), "name should"),
        (lambda m, p: export.to_c(m, p, dtype="int8"), "dtype should"),
        (lambda m, p: export.to_c(m, p, u0=1), "for dynamic models"),
        (
            lambda m, p: export.to_c(
                lmnet.HilomotRegressor(2).fit(X, 1e60 * Y), p, dtype="float32"
            ),
            "as float64",
        ),
        (lambda m, p: export.to_table(m, p, ["sped"]), "did you mean 'speed'"),
        (lambda m, p: export.to_table(m, p, {"load": [1, 0]}), "rising"),
        (lambda m, p: export.to_table(m, p, {"load": 10**9}), "the limit"),
    ],
)
def test_mistakes(call, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        call(case("hilomot")[0], tmp_path / "out")
    assert not list(tmp_path.iterdir())


def test_c_is_in_float32_unless_the_model_needs_more(tmp_path):
    for name, kind in (("rough", "float"), ("stack", "double")):
        assert f"typedef {kind} " in export.to_c(case(name)[0], tmp_path)[0].read_text()
    with pytest.raises(ValueError, match="export it as float64"):
        export.to_c(case("stack")[0], tmp_path, dtype="float32")
