"""`scripts/require` on a machine that is nothing but a folder of small programs."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[1] / "scripts" / "require"
# Installing makes `chromium` appear.
APT = 'echo "$@" >>log; [ "$1" = update ] || /bin/cp id chromium'

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="it is a shell script")


def require(folder, user_id, programs, *needs):
    (folder / "env").symlink_to(shutil.which("env"))
    for name, body in {"id": f"echo {user_id}", **programs}.items():
        (folder / name).write_text(f"#!/bin/sh\n{body}\n")
        (folder / name).chmod(0o755)
    return subprocess.run(
        [SCRIPT, *needs], cwd=folder, env={"PATH": str(folder)}, capture_output=True, text=True
    )


@pytest.mark.parametrize("user_id", [0, 1000])
def test_only_what_is_missing_is_installed(tmp_path, user_id):
    programs = {"apt-get": APT, "gcc": "true", "sudo": 'echo sudo >>log; "$@"'}
    assert require(tmp_path, user_id, programs, "gcc", "chromium").returncode == 0
    log = (tmp_path / "log").read_text()
    assert log.endswith("--no-install-recommends chromium\n")
    assert ("sudo" in log) == (user_id != 0)


@pytest.mark.parametrize(
    ("user_id", "programs", "cause"),
    [
        (0, {}, "no apt-get"),
        (1000, {"apt-get": APT}, "no sudo"),
        (0, {"apt-get": "exit 100"}, "apt-get failed"),
        (0, {"apt-get": "true", "arm-none-eabi-gcc": "exit 1"}, "did not provide"),
    ],
)
def test_what_cannot_be_installed_is_named(tmp_path, user_id, programs, cause):
    done = require(tmp_path, user_id, programs, "arm-none-eabi-gcc")
    assert done.returncode == 1
    assert cause in done.stderr
    assert "apt-get install gcc-arm-none-eabi libnewlib-dev" in done.stderr
