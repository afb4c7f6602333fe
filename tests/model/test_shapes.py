"""The laws of gates and units, and that a new one takes a file and an entry in `kinds.py`."""

import importlib
import re
import shutil
import sys
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from msgspec.structs import replace
from numpy.testing import assert_allclose, assert_array_equal
from playwright.sync_api import sync_playwright

import lmnet
from kinds import GATES, UNITS, differences, surface
from lmnet import export
from lmnet.export.loops import Listing
from lmnet.export.subject import Subject
from lmnet.model import shapes
from lmnet.model.loop import Loop, Wiring
from rule_reader import predict_from_rules
from targets import Compiled, onnx_session

X, y = surface()
X_new = surface(50, seed=1)[0] * [2, 2, 1]
ENTRIES = {"gates": GATES, "units": UNITS}
MANUAL = (Path(__file__).parents[2] / "docs" / "contributing.md").read_text()
# The manual's examples: each a folder, a name, the file's text, and the entry's formula.
EXAMPLES = re.findall(
    r"```py\n# src/lmnet/model/shapes/(\w+)/(\w+)\.py\n(.*?)```.*?\n\"\2\": (.*?),\n```",
    MANUAL,
    re.DOTALL,
)


@cache
def usual(folder):
    return (lmnet.HilomotRegressor if folder == "gates" else lmnet.LolimotRegressor)(5).fit(X, y)


def with_shape(folder, name, path):
    """A fitted model, read from a file in which its gates or units have been exchanged."""
    lmnet.save(usual(folder), path)
    old = '"shape":"sigmoid"' if folder == "gates" else '"axes":null'
    new = f'"shape":"{name}"' if folder == "gates" else f'{old},"unit":"{name}"'
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))
    return lmnet.load(path)


@pytest.fixture(scope="module")
def page():
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update"]
        yield playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=quiet
        ).new_page()


def check_laws(folder, name, tmp_path, page):
    model = with_shape(folder, name, tmp_path / "model.json")
    expected, gradient = model.predict(X_new), model.gradient(X_new)
    points, scale = X_new.to_numpy(), X.std().to_numpy()
    assert_allclose(model.validity(np.vstack([points, 1e30 * points])).sum(axis=1), 1)
    assert_allclose(predict_from_rules(model.rules(), X_new), expected, rtol=1e-9)
    assert_allclose(gradient * scale, differences(model.predict, X_new) * scale, atol=1e-4)
    assert np.isfinite(model.gradient(model.network_.members[0].centres)).all()

    lmnet.save(model, tmp_path / "again.json")
    assert_array_equal(lmnet.load(tmp_path / "again.json").predict(X_new), expected)

    loop = Loop(Wiring(3, 1, 0, np.arange(3), np.arange(0)), model.network_)
    assert_allclose(loop.run(np.empty((1, 0)), points)[:-1, -1], expected, rtol=1e-9)
    slopes = np.vstack([loop.graph.jacobian(x) for x in points])
    assert_allclose(slopes * scale, gradient * scale, atol=1e-7)

    for dtype, allowed in (("float64", 1e-9), ("float32", 1e-4)):
        assert_allclose(Compiled(model, dtype).predict(points, 1)[:, 0], expected, rtol=allowed)
        (found,) = onnx_session(model, dtype).run(None, {"x": points.astype(dtype)})
        assert_allclose(found[:, 0], expected, rtol=allowed)
    assert_allclose(export.to_casadi(model)(points.T).full()[0], expected, rtol=1e-9)
    script = Listing("float64", is_c=False).function("evaluate", Subject.of(model).graph)
    each = "points.map(x => { const y = []; evaluate(x, y); return y[0]; })"
    found = page.evaluate(
        f"points => {{ 'use strict'; {script}; return {each}; }}", points.tolist()
    )
    assert_allclose(found, expected, rtol=1e-9)


@pytest.mark.parametrize("folder", ENTRIES)
def test_every_file_has_an_entry(folder):
    assert set(shapes.catalogue(folder)) == set(ENTRIES[folder])


@pytest.mark.parametrize(("folder", "name"), [(f, name) for f in ENTRIES for name in ENTRIES[f]])
def test_the_laws_hold(folder, name, tmp_path, page):
    check_laws(folder, name, tmp_path, page)


@pytest.fixture(params=ENTRIES)
def added(request, tmp_path, monkeypatch):
    """The manual's new gate or unit: its file in the package, and its entry."""
    ((folder, name, text, formula),) = (x for x in EXAMPLES if x[0] == request.param)
    (tmp_path / f"{name}.py").write_text(text)
    package = importlib.import_module(f"lmnet.model.shapes.{folder}")
    monkeypatch.setattr(package, "__path__", [*package.__path__, str(tmp_path)])
    monkeypatch.setitem(ENTRIES[folder], name, eval(formula))
    shapes.catalogue.cache_clear()
    yield folder, name
    shapes.catalogue.cache_clear()
    del sys.modules[f"{package.__name__}.{name}"]


def test_a_new_shape_takes_one_file_and_one_entry(added, tmp_path, page):
    check_laws(*added, tmp_path, page)


def test_an_unknown_shape_is_refused_with_the_known_ones():
    with pytest.raises(ValueError, match="'cone' is not among the units: gaussian"):
        replace(usual("units").network_.members[0].partition, unit="cone")
