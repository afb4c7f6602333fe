import json
import os

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import lmnet
from kinds import surface

X, y = surface(100)


@pytest.fixture
def path(tmp_path):
    lmnet.save(
        lmnet.HilomotRegressor(np.int64(3), premise=np.arange(2)).fit(X, y), tmp_path / "m.json"
    )
    return tmp_path / "m.json"


def test_is_strict_json_with_names_and_units(path):
    measured = X.copy()
    measured.attrs["units"] = {"speed": "rpm"}
    lmnet.save(lmnet.HilomotRegressor(30).fit(measured, y), path)  # some AICc values are infinite
    content = json.loads(path.read_text(), parse_constant=pytest.fail)
    assert content["network"]["features"]["inputs"]["units"] == ["rpm", "", ""]
    assert list(lmnet.load(path).feature_names_in_) == list(X.columns)


def test_a_newer_format_says_so(path):
    path.write_text('{"format": "lmnet", "version": 99, "anything": []}')
    with pytest.raises(ValueError, match="format version 99, which is newer"):
        lmnet.load(path)


@pytest.mark.parametrize(
    "content",
    [b"", b"a,b\n1,2", b"[]", b'{"a": 1}', b"\xff\xfe", b'{"a":' + b"[" * 10**6],
    ids=range(6),
)
def test_other_files_are_named_as_such(path, content):
    path.write_bytes(content)
    with pytest.raises(ValueError, match=r"m\.json is not an lmnet model file"):
        lmnet.load(path)


def test_an_editors_formatting_does_not_matter(path):
    before = lmnet.load(path).predict(X)
    path.write_text(json.dumps(json.loads(path.read_text()), indent=2), "utf-8-sig", newline="\r\n")
    assert_array_equal(lmnet.load(path).predict(X), before)


def roots(x):
    return np.sqrt(x)


def test_a_users_basis_is_passed_again(path):
    model = lmnet.LolimotRegressor(3, basis=roots).fit(X, y)
    lmnet.save(model, path)
    loaded = lmnet.load(path, basis=roots)
    assert_array_equal(loaded.predict(X), model.predict(X))
    assert loaded.basis is roots
    with pytest.raises(ValueError, match=r"'roots'.*load\(path, basis="):
        lmnet.load(path)
    with pytest.raises(ValueError, match="does not compute what 'roots' did"):
        lmnet.load(path, basis=np.square)


def test_a_failed_write_keeps_the_old_file(path, monkeypatch):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    before = path.read_bytes()
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match=r"m\.json"):
        lmnet.save(lmnet.LolimotRegressor(2).fit(X, y), path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


def test_saving_keeps_a_link_and_permissions(path):
    link = path.with_name("link.json")
    link.symlink_to(path)
    path.chmod(0o640)
    lmnet.save(lmnet.LolimotRegressor(2).fit(X, y), link)
    assert link.is_symlink()
    assert lmnet.load(path).n_models_ == 2
    assert path.stat().st_mode & 0o777 == 0o640


def test_only_fitted_models_are_saved(path):
    with pytest.raises(ValueError, match="not fitted"):
        lmnet.save(lmnet.HilomotRegressor(), path)
    with pytest.raises(TypeError, match="model and then a path"):
        lmnet.save(path, lmnet.HilomotRegressor())
