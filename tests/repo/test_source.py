import pytest

from osmosis_kit.errors import ConfigError
from osmosis_kit.repo import source
from osmosis_kit.repo.source import as_source, kit_source, runner_source


@pytest.fixture
def installed_from(monkeypatch):
    return lambda **record: monkeypatch.setattr(source, "_direct_url", lambda: record)


def test_an_install_from_git_is_pinned_and_loses_its_credentials(installed_from):
    vcs = {"vcs": "git", "commit_id": "abc"}
    installed_from(url="https://me:hunter2@git.example.invalid/kit.git", vcs_info=vcs, subdirectory="py")
    assert kit_source() == "git+https://git.example.invalid/kit.git@abc#subdirectory=py"


def test_a_wheel_counts_while_it_exists(installed_from, tmp_path):
    wheel = tmp_path / "a b" / "kit.whl"
    installed_from(url=wheel.as_uri(), archive_info={})
    assert kit_source() is None
    wheel.parent.mkdir()
    wheel.touch()
    assert kit_source() == wheel.as_uri()


def test_a_checkout_gives_the_newest_commit_that_its_remote_has(installed_from, repo):
    installed_from(url=repo.path.as_uri(), dir_info={"editable": True})
    repo.write("pyproject.toml", "")
    repo.write("osmosis_kit/__init__.py", "")
    pushed = repo.commit()
    repo.git("remote", "add", "origin", "https://token@git.example.invalid/kit.git")
    assert kit_source() == repo.path.as_uri()  # nothing shows that the remote has the kit
    repo.git("update-ref", "refs/remotes/origin/main", pushed)
    repo.commit("not pushed")
    assert kit_source() == f"git+https://git.example.invalid/kit.git@{pushed}"


@pytest.mark.parametrize(
    ("typed", "for_a_runner"),
    [
        ("git@github.com:o/kit.git", "git+https://github.com/o/kit.git"),
        (" https://h.invalid/o/kit\n", "git+https://h.invalid/o/kit"),
        ("osmosis-kit[math] @ git+https://u:p@h.invalid/kit@v1", "git+https://h.invalid/kit@v1"),
        ("https://h.invalid/kit.whl?token=secret#sha256=0", "https://h.invalid/kit.whl#sha256=0"),
        ("git+ssh://git@h.invalid/kit", None),
        ("git+file:///srv/kit@abc", None),
        ("http://localhost:8000/kit.whl", None),
        (".", None),
        (None, None),
    ],
)
def test_what_a_runner_can_reach(typed, for_a_runner):
    assert runner_source(typed) == for_a_runner


@pytest.mark.parametrize("typed", ["osmosis-kit", "", "https://h.invalid/${{secrets.X}}", "https://h.invalid/a b"])
def test_what_is_no_url_is_refused(typed):
    with pytest.raises(ConfigError, match="not a URL"):
        as_source(typed)
