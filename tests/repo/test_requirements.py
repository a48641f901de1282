import pytest

from osmosis_kit.errors import ConfigError
from osmosis_kit.repo.requirements import requirement_lines


def test_the_kit_gives_way_to_its_extras(repo):
    needs = '["Osmosis_AI>=0.2", "osmosis-kit[parquet] @ file:///gone", "osmosis-ai-tools", "numpy"]'
    repo.write("pyproject.toml", f"[project]\ndependencies = {needs}")
    extra, *others = requirement_lines(repo.path)
    assert extra.startswith("pyarrow") and others == ["osmosis-ai-tools", "numpy"]


def test_requirements_txt_serves_without_dependencies(repo):
    assert requirement_lines(repo.path) == []
    text = "\ufeff# why\r\nosmosis-ai==0.2 \\\r\n  --hash=sha256:0\r\n\r\n-r more.txt\r\nnumpy\r\n"
    (repo.path / "requirements.txt").write_bytes(text.encode())
    assert requirement_lines(repo.path) == ["-r more.txt", "numpy"]


def test_dependencies_must_be_a_list(repo):
    repo.write("pyproject.toml", '[project]\ndependencies = "numpy"')
    with pytest.raises(ConfigError, match="not a list"):
        requirement_lines(repo.path)
