"""The model file's format stands apart from the classes, and can be migrated."""

import dataclasses
import functools
import json
import operator
import random
import warnings
from pathlib import Path

import numpy as np
import pytest

import lmnet
from fixtures.make import answers, opened
from lmnet.io.schema import migrations
from lmnet.io.schema.convert import PARTS

FOLDER = Path(__file__).parent.parent / "fixtures" / f"version-{migrations.present_version()}"
EXPECTED = json.loads((FOLDER / "expected.json").read_text())
NAMES = [name for name in EXPECTED if name.endswith(".json")]
ODD = [None, True, -1, 0, 7, 10**9, 10**30, 0.5, 1e300, "x", [], [[]], [0], [1, [2]], {}, {"x": []}]
REMOVED = object()


def stored(name):
    return json.loads((FOLDER / name).read_text())


def written(content, folder):
    (folder / "edited.json").write_text(json.dumps(content))
    return folder / "edited.json"


@pytest.mark.parametrize("name", NAMES)
def test_loading_and_saving_gives_the_same_bytes(name, tmp_path):
    lmnet.save(opened(FOLDER / name), tmp_path / name)
    assert (tmp_path / name).read_bytes() == (FOLDER / name).read_bytes()


@pytest.mark.parametrize(("entry", "part"), PARTS.items())
def test_no_field_of_a_class_is_lost_in_a_file(entry, part):
    is_dataclass = dataclasses.is_dataclass(part)
    fields = part.__dataclass_fields__ if is_dataclass else part.__struct_fields__
    assert len(fields) == len(entry.__struct_fields__)


def test_a_gates_shape_is_checked_by_its_class(tmp_path):
    content = stored("hilomot.json")
    content["network"]["members"][0]["partition"]["shape"] = "zigzag"
    with pytest.raises(ValueError, match=r"zigzag.*network\.members\[0\]\.partition"):
        lmnet.load(written(content, tmp_path))


@pytest.fixture
def version_3(monkeypatch):
    def second(file):
        file["record"]["stopped"] = file["record"].pop("reason") + ", 2"

    def third(file):
        file["record"]["stopped"] += ", 3"

    monkeypatch.setattr(migrations, "MIGRATIONS", [second, third])


@pytest.mark.usefixtures("version_3")
@pytest.mark.parametrize(
    ("version", "key", "stopped"),
    [(1, "reason", "old, 2, 3"), (2, "stopped", "old, 3"), (3, "stopped", "old")],
)
def test_an_older_file_takes_the_later_migrations_in_order(version, key, stopped, tmp_path):
    content = stored("hilomot.json") | {"version": version}
    del content["record"]["stopped"]
    content["record"][key] = "old"
    model = lmnet.load(path := written(content, tmp_path))
    assert model.stopped_ == stopped
    lmnet.save(model, path)
    assert json.loads(path.read_text())["version"] == 3


@pytest.mark.usefixtures("version_3")
def test_damage_that_stops_a_migration_is_named_as_such():
    with pytest.raises(ValueError, match=r"hilomot\.json is damaged.*version 1.*reason"):
        lmnet.load(FOLDER.with_name("version-1") / "hilomot.json")


def places(value, rng, above=()):
    """The path to each key at any depth, and to one random item of each list."""
    keys = list(value) if isinstance(value, dict) else []
    if isinstance(value, list) and value:
        keys = [rng.randrange(len(value))]
    for key in keys:
        yield (*above, key)
        yield from places(value[key], rng, (*above, key))


def damaged_copies(name, rng):
    """Each field removed, emptied, and replaced by two odd values."""
    for *above, key in places(stored(name), rng):
        original = functools.reduce(operator.getitem, above, content := stored(name))
        for value in (type(original[key])(), *rng.sample(ODD, 2), REMOVED):
            original[key] = value
            if value is REMOVED:
                del original[key]
            yield content, f"{[*above, key]} = {value}"


@pytest.mark.parametrize("name", NAMES)
def test_damage_to_any_field_is_refused_by_name_or_harmless(name, tmp_path):
    failures = []
    for content, damage in damaged_copies(name, random.Random(0)):
        path, model = written(content, tmp_path), None
        try:
            with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
                model = opened(path)
                lmnet.save(model, path)
                model.summary()
                answers(model, EXPECTED[name]["given"])
        except Exception as error:
            # Once it is open, absurd numbers may leave nothing finite to work with.
            if not isinstance(error, ValueError) or (model is None and path.name not in str(error)):
                failures.append(f"{damage}: {error!r}")
    assert not failures
