import pytest

from osmosis_kit.config import load_settings, project_name
from osmosis_kit.errors import ConfigError


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ('[project]\nname = "x"\n[tool.osmosis]\ntimout = 3', 4, "Did you mean timeout?"),
        ("[tool.other]\ntimeout = 1\n[tool.osmosis]\ntimeout = -1", 4, "greater than 0"),
        ("[tool.osmosis]\nproject = '../x'", 2, "tool.osmosis.project"),
        ("[tool.osmosis]\n[[tool.osmosis.waive]]\ncheck = 'flat'", 2, "waive.reason"),
        ("[tool.osmosis]\ntimeout = = 3\n", 2, "not valid TOML"),
    ],
)
def test_a_wrong_setting_names_its_line(repo, text, line, words):
    path = repo.write("pyproject.toml", text)
    with pytest.raises(ConfigError) as caught:
        load_settings(repo.path)
    assert (caught.value.path, caught.value.line) == (str(path), line)
    assert words in str(caught.value)


def test_a_file_saved_on_windows_reads_the_same(repo):
    (repo.path / "pyproject.toml").write_bytes(b"\xef\xbb\xbf[tool.osmosis]\r\ntimeout = 3\r\n")
    assert load_settings(repo.path).timeout == 3


def test_a_project_is_named_by_its_setting_or_else_its_folder(make_repo):
    repo = make_repo("My rewards (v2)")
    assert project_name(repo.path) == "My-rewards-v2"
    repo.write("pyproject.toml", "[tool.osmosis]\nproject = 'team'")
    assert project_name(repo.path) == "team"


@pytest.mark.parametrize("folder", ["r\u00e9compense", "re\u0301compense"])
def test_accents_are_dropped_however_they_are_stored(make_repo, folder):
    assert project_name(make_repo(folder).path) == "recompense"


def test_another_wrong_setting_hides_the_project_only_if_it_may_be_the_project(repo):
    repo.write("pyproject.toml", "[tool.osmosis]\nproject = 'team'\ntimout = 3")
    assert project_name(repo.path) == "team"
    repo.write("pyproject.toml", "[tool.osmosis]\nprojet = 'team'")
    with pytest.raises(ConfigError, match="Did you mean project"):
        project_name(repo.path)
