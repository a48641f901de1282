"""Run a script as root or as an ordinary user, in a folder that both can reach."""

import os
import shutil
import subprocess
import sys
import tempfile
import textwrap
from functools import cache
from pathlib import Path

import pytest

import osmosis_kit
from osmosis_kit.sandbox import unavailable

needs_sandbox = pytest.mark.skipif(unavailable() is not None, reason=str(unavailable()))
ORDINARY = {"user": 54321, "group": 54321, "extra_groups": []}


@cache
def python_for_ordinary_user():
    """Ours may lie in root's home."""
    for python in (sys.executable, "/usr/bin/python3"):
        try:
            check = [python, "-c", "import sys, ctypes; assert sys.version_info >= (3, 10)"]
            if subprocess.run(check, cwd="/", capture_output=True, **ORDINARY).returncode == 0:
                return python
        except OSError:
            continue
    pytest.skip("no Python that an ordinary user can run")


class User:
    """Owns `home`, which holds `scratch/`, `outside/secret.txt` and, if need be, a copy of the kit."""

    def __init__(self, name):
        if name == "root" and os.geteuid() != 0:
            pytest.skip("not running as root")
        self.ids = ORDINARY if name == "ordinary" and os.geteuid() == 0 else {}
        self.python = python_for_ordinary_user() if self.ids else sys.executable
        self.home = Path(tempfile.mkdtemp(prefix="osmosis-test-"))
        self.kit = Path(osmosis_kit.__file__).parent
        self.scratch, self.outside = self.home / "scratch", self.home / "outside"
        self.secret = self.outside / "secret.txt"
        self.scratch.mkdir()
        self.outside.mkdir()
        self.secret.write_text("secret")
        if self.ids:
            self.kit = shutil.copytree(self.kit, self.home / "kit" / "osmosis_kit")
            for path in (self.home, self.scratch, self.outside, self.secret):
                os.chown(path, self.ids["user"], self.ids["group"])

    def start(self, *parts, env=None, **options):
        names = f"SCRATCH, OUTSIDE, SECRET = {str(self.scratch)!r}, {str(self.outside)!r}, {str(self.secret)!r}"
        script = "\n".join(textwrap.dedent(part) for part in (names, *parts))
        env = {"PATH": os.defpath, "PYTHONPATH": str(self.kit.parent), **(env or {})}
        options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        return subprocess.Popen([self.python, "-c", script], cwd=self.home, env=env, text=True, **self.ids, **options)

    def run(self, *parts, **options):
        with self.start(*parts, **options) as process:
            output, errors = process.communicate()
        assert process.returncode == 0, output + errors
        return output.strip()

    def __enter__(self):
        return self

    def __exit__(self, *error):
        shutil.rmtree(self.home)
