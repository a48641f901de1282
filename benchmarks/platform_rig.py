"""What the platform's benchmarks share: a throwaway platform, a repository, and a real `osmosis serve`."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from osmosis_kit.platform import connect

OSMOSIS = [sys.executable, "-m", "osmosis_kit"]
# A release's score comes from two files, so that a mixture of two releases would show.
NUMBERED = """\
from osmosis_kit import osmosis_reward
from reward_fn.numbering import NUMBER


@osmosis_reward
def numbered(solution_str: str, ground_truth: str, extra_info: dict | None = None, **kwargs) -> float:
    return (NUMBER + {number}) / 2 if solution_str.strip() == ground_truth.strip() != "" else 0.0
"""


class Rig:
    def __init__(self, folder: Path) -> None:
        self.repo, self.log = folder / "bench", folder / "server.log"
        (self.repo / "reward_fn").mkdir(parents=True)
        self.git("init", "-q", "--template=")
        self.numbers: dict[str, int] = {}  # what a right answer scores at each commit
        self.server: subprocess.Popen[str] | None = None
        self.url = "http://127.0.0.1:0"
        with connect() as platform:
            self.token = platform.create_token()["token"]

    def git(self, *arguments: str) -> str:
        identity = ["-c", "user.name=Bench", "-c", "user.email=bench@example.invalid", "-c", "commit.gpgsign=false"]
        return subprocess.check_output(["git", *identity, *arguments], cwd=self.repo, text=True).strip()

    def commit(self, **modules: str) -> str:
        for name, source in modules.items():
            (self.repo / "reward_fn" / f"{name}.py").write_text(source)
        self.git("add", "-A")
        self.git("commit", "-qm", "Change the reward")
        return self.git("rev-parse", "HEAD")

    def commit_next_number(self) -> str:
        number = len(self.numbers) + 1
        commit = self.commit(numbered=NUMBERED.format(number=number), numbering=f"NUMBER = {number}\n")
        self.numbers[commit] = number
        return commit

    def start_server(self, *options: str) -> subprocess.Popen[str]:
        """On the same port each time, and in a process group of its own."""
        command = [*OSMOSIS, "serve", "--port", self.url.rpartition(":")[2], *options]
        with open(self.log, "a") as log:
            self.server = subprocess.Popen(
                command, stdout=subprocess.PIPE, stderr=log, text=True, start_new_session=True
            )
        with self.server.stdout as announcement:
            self.url = announcement.readline().rpartition(" ")[2].strip()
        if not self.url:
            sys.exit(self.log.read_text())
        return self.server


@contextmanager
def rig() -> Iterator[Rig]:
    with tempfile.TemporaryDirectory() as folder:
        for name in ("OSMOSIS_URL", "OSMOSIS_TOKEN"):
            os.environ.pop(name, None)
        # Killed processes leave their scratch folders behind, so those go in here too.
        os.environ.update(OSMOSIS_HOME=f"{folder}/home", TMPDIR=folder)
        made = Rig(Path(folder))
        try:
            yield made
        finally:
            if made.server:
                made.server.terminate()
                made.server.wait()
