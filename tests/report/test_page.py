"""The report, in Chromium."""

import shutil

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from playwright.sync_api import sync_playwright

import lmnet
from kinds import KINDS, surface, two_outputs
from lmnet.report import page as page_module
from plants import noisy, steps, two_by_two

X, Y = two_outputs()
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]
NEXT_FRAME = "() => new Promise(requestAnimationFrame)"


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)


@pytest.fixture
def show(browser, tmp_path):
    """Opens a model's report. It must log nothing and fetch nothing."""
    page, trouble, path = browser.new_page(), [], tmp_path / "report.html"
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda what: trouble.append(what))
    page.on("request", lambda request: request.url == path.as_uri() or trouble.append(request))

    def show(*arguments):
        lmnet.write_report(*arguments, path)
        page.goto(path.as_uri())
        return page

    yield show
    page.close()
    assert trouble == []


@pytest.fixture
def no_figures(monkeypatch):
    monkeypatch.setattr(page_module, "_figure", lambda *_: {})


def exact(page, name):
    page.evaluate(NEXT_FRAME)
    return float(page.locator(f"#{name}").get_attribute("data-exact"))


def enter(page, point):
    for box, value in zip(page.locator("input[type=number]:visible").all(), point, strict=True):
        box.fill(str(value))


@pytest.mark.usefixtures("no_figures")
@pytest.mark.parametrize(
    "name",
    [
        "committee",
        "hilomot-quadratic",
        "gath-geva",
        "fractal-limited",
        "lattice-offset",
        "lolimot-constant",
    ],
)
def test_the_page_computes_what_python_does(show, name):
    model = KINDS[name]().fit(X, Y)
    page = show(model, *two_outputs(seed=1))
    page.select_option("#output", "flow")
    for point in ([700, 0.8, 310], [4000, 0.1, 340]):
        enter(page, point)
        lower, upper = (end[0, 1] for end in model.predict_interval([point]))
        assert_allclose(
            [exact(page, "value"), exact(page, "band")],
            [(upper + lower) / 2, (upper - lower) / 2],
            rtol=1e-7,
            atol=1e-15,
        )
        assert page.inner_text("#domain").startswith("In" if point[0] < 3000 else "Outside")


def test_a_slider_redraws_the_other_panels_and_names_stay_text(show):
    names = {"load": "<script>alert(1)</script>", "T [K]": "</script><img src=x>$^$"}
    inputs, target = X.rename(columns=names), Y["torque"].rename("<script>")
    model = lmnet.HilomotRegressor(6).fit(inputs, target)
    page = show(model, inputs, target)
    before = page.locator(".curve").nth(1).get_attribute("d")
    page.locator("input[type=range]").first.press("End")
    point = model.network_.landmarks[0].copy()
    point[0] = X["speed"].max()
    assert_allclose(exact(page, "value"), model.predict([point])[0], rtol=1e-9)
    assert page.locator(".curve").nth(1).get_attribute("d") != before
    assert page.locator(".panel label span").all_inner_texts() == list(inputs)
    assert (page.title(), page.locator("script").count()) == ("Model of <script>", 2)
    assert page.evaluate("[...document.images].every((image) => image.naturalWidth > 0)")
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


@pytest.mark.filterwarnings("ignore::lmnet.RangeWarning")
def test_a_dynamic_model(show):
    u = pd.DataFrame(steps(400, width=2), columns=["a", "<b>"])
    y = noisy(two_by_two(u.to_numpy()))
    model = lmnet.StateSpaceModel(2, n_models=2, n_members=2).fit(u, y)
    page = show(model, u, y)
    enter(page, [0.3, -0.2])
    runner = model.runner(model.system_.mean_input)
    outputs = [runner.step([0.3, -0.2]) for _ in range(page.evaluate("facts.steps"))]
    assert_allclose(exact(page, "value"), outputs[-1][0], rtol=1e-8)
    assert "In a free run" in page.inner_text(".finding >> nth=0")


def test_a_users_basis_gets_still_slices(show):
    page = show(lmnet.HilomotRegressor(2, basis=np.sqrt).fit(*surface()), *surface(seed=1))
    assert page.locator("#explorer").count() == 0
    assert "Slices" in page.inner_text("figcaption >> nth=0")


def test_a_report_on_a_million_rows_is_small(tmp_path):
    model = lmnet.HilomotRegressor(8).fit(*surface(5000))
    lmnet.write_report(model, *surface(1_000_000, seed=1), tmp_path / "report.html")
    assert (tmp_path / "report.html").stat().st_size < 1_000_000
