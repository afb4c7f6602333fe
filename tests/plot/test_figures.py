import warnings

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import lmnet
from kinds import surface, two_outputs
from lmnet import plot
from plants import linear, steps, two_by_two

X, y = surface()


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def test_sections_show_what_the_model_computes(fitted):
    point = {"speed": 900.0, "load": 0.4, "T [K]": 320.0}
    _, axes = plt.subplots(1, 4)
    plot.slices(fitted, ["load"], point=point, ax=axes[0])
    load, curve = axes[0].lines[0].get_data()
    rows = pd.DataFrame(point | {"load": load})
    assert_allclose(curve, fitted.predict(rows))
    assert_allclose(
        sum(
            line.get_ydata()
            for line in plot.validities(fitted, "load", point=point, ax=axes[1]).lines
        ),
        1,
        atol=0.05,
    )
    assert_allclose(
        plot.local_models(fitted, "load", point=point, ax=axes[2]).lines[-1].get_ydata(), curve
    )
    numbers = [int(text.get_text()) for text in plot.partition(fitted, ax=axes[3]).texts]
    assert (fitted.n_models_ > 1) < len(set(numbers)) <= fitted.n_models_
    assert len(plt.get_fignums()) == 1


def test_labels_hold_names_and_units_as_text():
    inputs, outputs = two_outputs()
    inputs = inputs.rename(columns={"load": "$a^^$"})
    inputs.attrs["units"], outputs.attrs["units"] = {"speed": "rpm"}, {"flow": "m³/s"}
    model = lmnet.LolimotRegressor(5).fit(inputs, outputs)
    ax = plot.surface(model, ["speed", "$a^^$"], output="flow")
    assert (ax.get_xlabel(), ax.figure.axes[1].get_ylabel()) == ("speed [rpm]", "flow [m³/s]")
    solid = plot.surface(model, ax=plt.figure().add_subplot(projection="3d"))
    assert solid.get_zlabel() == "torque"
    for own in (ax, solid, plot.tree(model), plot.relevance(model), plot.slices(model)[0]):
        own.figure.canvas.draw()


def test_errors_are_those_of_the_rows():
    model = lmnet.HilomotRegressor(4).fit(X, y, X_val=X[:50], y_val=y[:50])
    points = np.vstack([own.get_offsets() for own in plot.predictions(model, X, y).collections])
    assert_allclose(
        np.sort(points, axis=0), np.sort(np.column_stack([model.predict(X), y]), axis=0)
    )
    points = np.vstack(
        [own.get_offsets() for own in plot.residuals(model, X, y, against="load").collections]
    )
    assert_allclose(np.sort(points[:, 1]), np.sort(y - model.predict(X)))
    assert plot.residuals(model, X, y, against=y.rename("logged")).get_xlabel() == "logged"
    assert_allclose(plot.sizes(model).lines[1].get_ydata(), model.history_["validation_rmse"])
    assert [text.get_text() for text in plot.tree(model).texts][-4:] == list("0123")


def test_many_inputs_and_rows_stay_readable():
    rows = np.random.default_rng(0).random((20_000, 30))
    model = lmnet.LolimotRegressor(2).fit(rows, target := rows[:, 17] ** 2)
    assert "x17" in [ax.get_xlabel() for ax in plot.slices(model)]
    assert len(plot.slices(model)) == 12
    assert plot.relevance(model).get_yticklabels()[-1].get_text() == "x17"
    assert (
        sum(len(own.get_offsets()) for own in plot.residuals(model, rows, target).collections)
        < 4100
    )


def test_dynamic_figures():
    u = steps(400)
    model = lmnet.NARXModel(2, 2, n_models=1).fit(u, linear(u), dt=0.5)
    assert_allclose(
        plot.step_responses(model, steps=80)[0].lines[0].get_ydata()[-1], 1.5, rtol=1e-3
    )
    assert_allclose(plot.poles(model).collections[0].get_offsets()[:, 0], 0.75, rtol=1e-3)
    time, free = (
        plot.simulation(model, [u, u[:50]], [linear(u), linear(u)[:50]])[0].lines[-1].get_data()
    )
    assert_allclose(free[:400], linear(u), rtol=1e-4)
    assert time[2] == 1
    assert plot.sizes(model).get_xlabel() == "Local models"


def test_several_channels_get_a_panel_each():
    u = steps(300, width=2)
    model = lmnet.StateSpaceModel(2, n_models=1).fit(u, outputs := two_by_two(u))
    with warnings.catch_warnings(action="ignore", category=lmnet.RangeWarning):
        assert len(plot.simulation(model, u, outputs)) == 2
    assert [ax.get_title() for ax in plot.correlations(model, u, outputs, output=1)] == [
        "With itself",
        "With u0",
        "With u1",
    ]
    with pytest.raises(ValueError, match="ax should hold 2 axes"):
        plot.step_responses(model, ax=plt.gca())
    with pytest.raises(ValueError, match="of a static model"):
        plot.slices(model)


def test_progress():
    learner = lmnet.ActiveLearner([(0, 1)], lmnet.HilomotRegressor()).run(np.exp, 20, verbose=False)
    assert_allclose(plot.progress(learner).lines[0].get_ydata(), learner.history_["worst"])


def test_a_notebook_shows_the_summary_as_text():
    model = lmnet.HilomotRegressor(2)
    assert "Activations" not in model._repr_mimebundle_()["text/html"]
    html = model.fit(X.rename(columns={"load": "<b>"}), y)._repr_mimebundle_()["text/html"]
    assert "Activations" in html
    assert "THEN" in html
    assert "<b>" not in html
