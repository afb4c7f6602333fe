"""Files that a release wrote open, whole, in this one."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from fixtures.make import answers, opened

CASES = {
    path.with_name(name): entry
    for path in Path(__file__).parent.parent.glob("fixtures/version-*/expected.json")
    for name, entry in json.loads(path.read_text()).items()
}


@pytest.mark.parametrize("path", CASES, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_it_answers_as_it_did(path, tmp_path):
    found = answers(opened(Path(shutil.copy(path, tmp_path))), CASES[path]["given"])
    for own, expected in zip(found, CASES[path]["answers"], strict=True):
        assert_allclose(np.asarray(own, float), expected, rtol=1e-6, atol=1e-12)


def test_there_is_a_file_of_every_method():
    methods = {json.loads(path.read_text().splitlines()[0]).get("method") for path in CASES}
    assert methods >= {
        "auto",
        "hilomot",
        "lolimot",
        "cluster",
        "fractal",
        "lattice",
        "narx",
        "state_space",
        None,
    }
