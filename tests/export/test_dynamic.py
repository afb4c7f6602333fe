import json
from functools import cache

import control
import fmpy
import numpy as np
import pandas as pd
import pytest
from fmpy.build import build_platform_binary
from fmpy.validation import validate_fmu
from numpy.testing import assert_allclose

import lmnet
from kinds import two_outputs
from lmnet import export
from plants import hammerstein, noisy, steps, two_by_two
from targets import AWKWARD, CORTEX, STRICT, Compiled, command, mismatch, onnx_session

U, V = steps(500), pd.DataFrame(steps(500, width=2), columns=AWKWARD[:2])
Y, W = noisy(hammerstein(U)), pd.DataFrame(noisy(two_by_two(V.to_numpy())), columns=AWKWARD[-3:-1])
MODELS = {
    "narx": lambda: lmnet.NARXModel(2, [0, 1, 2], n_models=3, dead_time=1).fit(U, Y, dt=0.1),
    "committee": lambda: lmnet.StateSpaceModel(2, n_models=2, n_members=3).fit(V, W, dt=0.1),
    "lolimot": lambda: lmnet.NARXModel(2, 2, regressor=lmnet.LolimotRegressor(3)).fit(U, Y),
    "lattice": lambda: lmnet.NARXModel(1, 1, regressor=lmnet.LatticeRegressor(4)).fit(U, Y),
    "no-state": lambda: lmnet.NARXModel(0, [0], n_models=2).fit(U, np.tanh(U)),
    "no-input": lambda: lmnet.NARXModel(2, n_models=2).fit(None, Y),
    "integrating": lambda: lmnet.StateSpaceModel(1, n_models=1, integrates=True).fit(
        U, np.cumsum(Y - 10)
    ),
}
every_model = pytest.mark.parametrize("name", MODELS)


@cache
def case(name):
    """A model, how it starts, inputs, and its free run."""
    model = MODELS[name]()
    width = len(model.system_.inputs)
    u = steps(10_000, 3, max(width, 2))[:, :width]
    start = {
        "u0": u[0] if width else None,
        "y0": model.system_.members[0].loop.network.outputs.scaling.offset[
            -len(model.system_.outputs) :
        ],
    }
    states = np.split(model.runner(**start).state, len(model.system_.members))
    y = np.mean(
        [
            m.loop.outputs(m.loop.run(x[None], u)[:-1])
            for m, x in zip(model.system_.members, states, strict=True)
        ],
        axis=0,
    )
    return model, start, u, y


def off(y, found):
    return mismatch(y[: len(found)], found, np.ptp(y, axis=0))


@every_model
@pytest.mark.parametrize(("dtype", "allowed"), [("float64", 1e-9), ("float32", 1e-3)])
def test_c(name, dtype, allowed):
    model, start, u, y = case(name)
    compiled = Compiled(model, dtype, **start)
    # Without an input nothing pulls a run back on track, so rounding grows.
    u = u[:30] if dtype == "float32" and not u.size else u
    assert off(y, compiled.simulate(u, y.shape[1])) < allowed
    assert compiled.call("self_test") == 0


def test_c_starts_at_rest_and_knows_its_range(tmp_path):
    model = case("committee")[0]
    compiled, state = Compiled(model, "float64"), np.zeros(100)
    middle = model.system_.mean_input
    assert_allclose(
        compiled.simulate(np.tile(middle, (5, 1)), 2),
        [model.steady_state(middle)] * 5,
        rtol=1e-6,
        atol=1e-8,
    )
    compiled.call("init", state)
    assert [compiled.call("in_domain", state, u) for u in (middle, middle + 2)] == [1, 0]
    command(*CORTEX, *STRICT, "-O2", "-c", export.to_c(model, tmp_path)[1], "-o", tmp_path / "m.o")


@every_model
def test_onnx(name):
    model, start, u, y = case(name)
    session, found = onnx_session(model, "float64", **start), []
    state = np.array([json.loads(session.get_modelmeta().custom_metadata_map["first_state"])])
    for row in u[:2000]:
        state, output = session.run(None, {"state": state, "u": row[None]})
        found.append(output)
    assert off(y, found) < 1e-9


@every_model
def test_casadi(name):
    model, start, u, y = case(name)
    found = export.to_casadi(model).mapaccum(len(u))(model.runner(**start).state, u.T)[1]
    assert off(y, found.full().T) < 1e-9


@every_model
def test_control(name):
    model, start, u, y = case(name)
    response = control.input_output_response(
        export.to_control(model),
        model.dt_ * np.arange(200),
        u[:200].T if u.size else 0,
        model.runner(**start).state,
        squeeze=False,
    )
    assert off(y, response.outputs.T) < 1e-9


def test_a_linearisation_is_a_state_space_system():
    point = case("committee")[0].linearize([0.1, 0.2])
    system = export.to_control(point)
    assert isinstance(system, control.StateSpace)
    assert (system.dt, system.output_labels) == (0.1, AWKWARD[-3:-1])
    assert_allclose(system.dcgain(), point.gain)


def test_a_table_holds_steady_states():
    model = case("narx")[0]
    table = export.to_table(model, axes={0: 5})
    assert_allclose(table["u"], np.linspace(U.min(), U.max(), 5), atol=1e-8)
    assert_allclose(table["y"], [model.steady_state(u) for u in table["u"]])
    assert 0 < table.attrs["worst_error"]["y"] < 0.5


def signals(names, time, values):
    """Steps for FMPy, which takes a repeated time as a jump."""
    rows = np.column_stack([np.repeat(time, 2)[1:], np.repeat(values, 2, axis=0)[:-1]])
    return np.array(list(map(tuple, rows)), [(name, float) for name in ("time", *names)])


def test_a_dynamic_fmu(tmp_path):
    model, start, u, y = case("committee")
    export.to_fmu(model, path := str(tmp_path / "m.fmu"), **start)
    assert validate_fmu(path) == []
    time = 0.1 * np.arange(len(u))
    for parts, n_steps in ((1, len(u)), (4, 50)):  # the master may step faster than the model
        result = fmpy.simulate_fmu(
            path,
            stop_time=0.1 * n_steps,
            output_interval=0.1 / parts,
            input=signals(V, time[: n_steps + 1], u[: n_steps + 1]),
        )
        assert off(y, np.column_stack([result[name][parts::parts] for name in W])) < 1e-9


def test_an_fmu_keeps_awkward_names_and_units(tmp_path):
    frame = pd.DataFrame(steps(100, width=len(AWKWARD)), columns=AWKWARD)
    frame.attrs["units"] = {"int": 'mV<"', "=1+1": 'MV<"', "state": 'mV<"'}
    model = lmnet.HilomotRegressor(1).fit(frame[AWKWARD[:-2]], frame[AWKWARD[-2:]])
    export.to_fmu(model, path := str(tmp_path / "m.fmu"), binary=False)
    assert validate_fmu(path) == []
    variables = fmpy.read_model_description(path).modelVariables
    assert [x.name for x in variables] == [*AWKWARD, "in_domain_"]
    assert {x.name: x.unit for x in variables if x.unit} == frame.attrs["units"]


def test_a_static_fmu_builds_from_its_sources(tmp_path):
    X, y = two_outputs()
    X.attrs["units"] = {"speed": "1/min"}
    model = lmnet.HilomotRegressor(4).fit(X, y)
    export.to_fmu(model, path := str(tmp_path / "m.fmu"), "engine", binary=False)
    assert validate_fmu(path) == []
    assert fmpy.read_model_description(path).modelVariables[0].unit == "1/min"
    build_platform_binary(folder := fmpy.extract(path, tmp_path / "fmu"), all_warnings=True)
    points = np.vstack([X[:5], 10 * X[:2]])
    result = fmpy.simulate_fmu(
        str(folder), stop_time=7, output_interval=1, input=signals(X, np.arange(7), points)
    )[1:]
    assert_allclose(
        np.column_stack([result["torque"], result["flow"]]), model.predict(points), rtol=1e-9
    )
    assert result["in_domain"].tolist() == [True] * 5 + [False] * 2
