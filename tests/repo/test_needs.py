import subprocess
import sys

import pytest
from click.testing import CliRunner

from osmosis_kit.cli.main import osmosis
from osmosis_kit.errors import ConfigError
from osmosis_kit.repo.needs import read_needs
from tests.platform.packages import wheel


def test_the_kit_gives_way_to_its_extras(repo):
    listed = '["Osmosis_AI>=0.2", "osmosis-kit[parquet] @ file:///gone", "osmosis-ai-tools", "numpy"]'
    repo.write("pyproject.toml", f"[project]\ndependencies = {listed}")
    needs = read_needs(repo.path)
    assert [need.name for need in needs.extras] == ["pyarrow"]
    assert [need.name for need in needs.requirements] == ["osmosis-ai-tools", "numpy"]


def test_dependencies_must_be_a_list(repo):
    repo.write("pyproject.toml", '[project]\ndependencies = "numpy"')
    with pytest.raises(ConfigError, match="must be a list"):
        read_needs(repo.path)


def test_ci_installs_what_a_release_would_get(repo, tmp_path, monkeypatch):
    for name, version in (("gauge", "1"), ("gauge", "2"), ("dial", "1")):
        wheel(tmp_path / "wheels", name, version, requires=["osmosis-ai"])
    repo.write("pyproject.toml", '[project]\nname = "demo"\nversion = "1"\ndependencies = ["gauge"]')
    repo.write("uv.lock", '[[package]]\nname = "gauge"\nversion = "1"\nsource = { registry = "wheels" }')
    options = f"--no-index\r\n--find-links {tmp_path / 'wheels'}\r\n"
    (repo.path / "requirements.txt").write_bytes(f"{options}-r more.txt\r\n".encode("utf-16"))
    repo.write("more.txt", "osmosis-ai==0.2.17\ndial")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv"], check=True)
    monkeypatch.setattr(sys, "executable", str(tmp_path / "venv/bin/python"))
    assert CliRunner().invoke(osmosis, ["ci", "install", "--repo", str(repo.path)]).exit_code == 0
    installed = {path.stem for path in tmp_path.glob("venv/lib/*/site-packages/*.dist-info")}
    assert installed == {"gauge-1", "dial-1"}
