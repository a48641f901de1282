import os
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "quick", max_examples=60, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")

# A job in the background ignores Ctrl-C, and the processes that tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

_CLEARED = ("OSMOSIS_", "OPENAI_", "ANTHROPIC_", "XAI_", "GEMINI_", "GOOGLE_API", "GITHUB_", "FORCE_COLOR")


@pytest.fixture(autouse=True)
def isolated(tmp_path_factory, monkeypatch):
    """Each test has its own platform, cache and git identity, and none of the user's keys."""
    home = tmp_path_factory.mktemp("home")
    for name in [name for name in os.environ if name.startswith(_CLEARED) or name.endswith("_API_KEY")]:
        monkeypatch.delenv(name)
    (home / "gitconfig").write_text("[user]\nname = Test\nemail = test@example.invalid\n[init]\ndefaultBranch = main\n")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(home / "gitconfig"))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("OSMOSIS_HOME", str(home / "osmosis"))
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")


def run_osmosis(*args, cwd=None, env=None, stdin=None, status=None):
    done = subprocess.run(
        [sys.executable, "-m", "osmosis_kit", *map(str, args)],
        cwd=cwd,
        env={**os.environ, **(env or {})},
        input=stdin or "",
        capture_output=True,
        text=True,
    )
    assert "fault in osmosis-kit" not in done.stderr, done.stderr
    if status is not None:
        assert done.returncode == status, done.stdout + done.stderr
    return done


@pytest.fixture
def osmosis(tmp_path):
    """Runs the real program: osmosis("list", cwd=..., env={...}, stdin="", status=0)."""
    return lambda *args, cwd=tmp_path, **options: run_osmosis(*args, cwd=cwd, **options)


class Repository:
    """A real git repository of rewards."""

    def __init__(self, path):
        self.path = path
        path.mkdir(parents=True, exist_ok=True)
        self.git("init", "-q")

    def git(self, *args):
        done = subprocess.run(["git", *map(str, args)], cwd=self.path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def write(self, name, text):
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text).lstrip("\n"))
        return path

    def reward(self, name, body, *, prelude="", decorator="osmosis_reward", folder="reward_fn"):
        """Writes FOLDER/NAME.py. Without a prelude, the body starts on line 4."""
        head = f"from osmosis_kit import Score, Skip, {decorator.partition('(')[0]}\n"
        head += textwrap.dedent(prelude).strip() + "\n" if prelude else ""
        head += f"@{decorator}\ndef {name}(solution_str: str, ground_truth: str, extra_info=None, **kwargs):\n"
        return self.write(f"{folder}/{name}.py", head + textwrap.indent(textwrap.dedent(body).strip(), "    ") + "\n")

    def commit(self, message="change"):
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message)
        return self.git("rev-parse", "HEAD")

    def osmosis(self, *args, **options):
        return run_osmosis(*args, cwd=self.path, **options)


@pytest.fixture
def make_repo(tmp_path):
    return lambda name: Repository(tmp_path / name)


@pytest.fixture
def repo(make_repo):
    return make_repo("demo")
