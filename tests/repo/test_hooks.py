import os
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from osmosis_kit.errors import GitError
from osmosis_kit.git import Git
from osmosis_kit.repo.hooks import hook_state, install_hook, remove_hook
from osmosis_kit.repo.pushes import Update, parse_updates, pushed_rewards

SOUND = "return float(solution_str.strip() == ground_truth.strip() != '')"
BROKEN = "return 1 / len(solution_str) * 0"
ZERO = "0" * 40
CHECKOUT = Path(__file__).parents[2]


@pytest.fixture
def clone(repo, tmp_path):
    repo.git("init", "-q", "--bare", tmp_path / "remote.git")
    repo.git("remote", "add", "origin", tmp_path / "remote.git")
    return repo


def push(folder, *args, env=None):
    """As an editor would: no virtual environment on PATH."""
    path = os.pathsep.join([os.path.dirname(shutil.which("git")), os.defpath])
    done = subprocess.run(
        ["git", "push", "origin", *args],
        cwd=folder,
        env={**os.environ, "PATH": path, **(env or {})},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert "Traceback" not in done.stdout and "fault in osmosis-kit" not in done.stdout, done.stdout
    return done


def script(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)
    return path


def test_the_commit_is_validated_and_not_the_work_tree(clone):
    clone.reward("exact", BROKEN)
    clone.commit()
    install_hook(clone.path)
    clone.reward("exact", SOUND)
    refused = push(clone.path, "main")
    assert refused.returncode and "reward_fn/exact.py:4" in refused.stdout and "ZeroDivisionError" in refused.stdout
    assert clone.git("ls-remote", "origin") == ""

    mended = clone.commit()
    clone.reward("exact", BROKEN)
    clone.write("json.py", "raise SystemExit('the work tree was imported')")
    status = clone.git("status", "--porcelain")
    assert push(clone.path, "main").returncode == 0
    assert mended in clone.git("ls-remote", "origin")
    assert clone.git("status", "--porcelain") == status


def test_tags_deletions_and_a_detached_head_in_a_worktree_of_a_monorepo(clone, tmp_path):
    clone.reward("exact", SOUND, folder="ml team/reward_fn")
    clone.commit()
    clone.git("push", "-q", "origin", "main", "main:old")
    install_hook(clone.path / "ml team")
    clone.git("worktree", "add", "-q", "--detach", tmp_path / "tree")
    clone.reward("exact", BROKEN, folder="ml team/reward_fn")
    clone.commit()
    clone.git("tag", "-a", "v1", "-m", "v1")

    assert push(tmp_path / "tree", ":old").returncode == 0
    refused = push(tmp_path / "tree" / "ml team", "v1", "HEAD:refs/heads/fine")
    assert refused.returncode and "ZeroDivisionError" in refused.stdout and "for v1" in refused.stdout
    assert push(tmp_path / "tree", "HEAD:refs/heads/fine").returncode == 0


def test_a_forced_push_from_a_shallow_clone_is_validated(clone, make_repo, tmp_path):
    clone.reward("exact", SOUND)
    clone.commit()
    clone.commit()
    clone.git("push", "-q", "origin", "main")
    clone.git("clone", "-q", "--depth=1", (tmp_path / "remote.git").as_uri(), tmp_path / "shallow")
    shallow = make_repo("shallow")
    install_hook(shallow.path)
    shallow.write("reward_fn/exact.py", "import nothing_of_this_name\n")
    shallow.git("commit", "-qa", "--amend", "-m", "rewritten")
    refused = push(shallow.path, "--force", "main")
    assert refused.returncode and "nothing_of_this_name" in refused.stdout


def test_a_link_that_leaves_the_tree_refuses_the_push_and_says_why(clone, tmp_path):
    clone.reward("exact", SOUND)
    (clone.path / "reward_fn/helper.py").symlink_to(tmp_path / "elsewhere.py")
    clone.commit()
    install_hook(clone.path)
    refused = push(clone.path, "main")
    assert refused.returncode and "reward_fn/helper.py: this link leads out" in refused.stdout


def test_only_new_states_of_the_rewards_are_validated(repo):
    docs = (repo.write("README", "no rewards yet"), repo.commit())[1]
    first = (repo.reward("exact", SOUND, folder="ml/reward_fn"), repo.commit())[1]
    unrelated = (repo.write("web/app.js", "1"), repo.commit())[1]
    blob = repo.git("rev-parse", "HEAD:README")

    def commits(*updates):
        return [(pushed.commit, bool(pushed.tree)) for pushed in pushed_rewards(Git(repo.path), updates, ["ml"])]

    assert commits(Update("a", first), Update("b", unrelated)) == [(first, True)]
    assert commits(Update("a", unrelated, first), Update("pages", docs), Update("key", blob)) == []
    assert commits(Update("a", first, "1" * 40)) == [(first, True)]  # the remote's tip was never fetched
    assert commits(Update("a", docs, first)) == [(docs, False)]


def test_gits_lines_are_read_with_spaces_and_deletions():
    lines = [f"main@{{1 day ago}} {'a' * 40} refs/heads/x {ZERO}\n", f"(delete) {ZERO} refs/heads/y {'b' * 40}\n", "\n"]
    assert list(parse_updates(lines)) == [Update("refs/heads/x", "a" * 40)]
    with pytest.raises(GitError, match="does not describe a push"):
        list(parse_updates(["main"]))


def test_an_existing_hook_gets_the_same_input_can_refuse_and_comes_back(clone):
    commit = clone.commit()
    text = '#!/bin/sh -e\necho "$1" >> seen\ncat >> seen\ntest ! -e refuse\necho passed >> seen\n'
    hook = script(clone.path / ".git/hooks/pre-push", text)
    assert install_hook(clone.path) == install_hook(clone.path) == hook
    assert push(clone.path, "main").returncode == 0
    assert (clone.path / "seen").read_text() == f"origin\nrefs/heads/main {commit} refs/heads/main {ZERO}\npassed\n"
    clone.write("refuse", "")
    assert push(clone.path, "main:other").returncode

    assert remove_hook(clone.path) == hook
    assert hook.read_text() == text and os.access(hook, os.X_OK)
    assert remove_hook(clone.path) is None and hook.exists()


def test_a_dispatcher_in_hooks_path_still_knows_its_name(clone):
    clone.commit()
    clone.git("config", "core.hooksPath", ".tools/_")
    dispatcher = '#!/usr/bin/env sh\nexec sh "${0%/*}/../${0##*/}"\n'
    clone.write(".tools/pre-push", "echo ran >> seen")
    for _ in range(2):  # such tools write their hook again at each install
        script(clone.path / ".tools/_/pre-push", dispatcher)
        assert install_hook(clone.path) == clone.path / ".tools/_/pre-push"
    assert push(clone.path, "main").returncode == 0
    assert (clone.path / "seen").read_text() == "ran\n"
    assert not (clone.path / ".git/hooks/pre-push").exists()


def test_uninstalling_from_a_shared_hooks_path_spares_the_other_repositories(clone, make_repo, tmp_path):
    other = make_repo("other")
    other.git("remote", "add", "origin", tmp_path / "remote.git")
    for each in (clone, other):
        each.reward("broken", BROKEN)
        each.commit()
        each.git("config", "core.hooksPath", tmp_path / "all-hooks")
        install_hook(each.path)
    assert remove_hook(clone.path) and remove_hook(clone.path) is None and not hook_state(clone.path).ok
    assert push(clone.path, "main").returncode == 0
    assert hook_state(other.path).ok and "error[crash]" in push(other.path, "main:other").stdout
    install_hook(clone.path)
    assert "error[crash]" in push(clone.path, "main:again").stdout


def test_a_linked_hook_is_kept_and_its_target_is_not_overwritten(clone):
    clone.commit()
    shared = script(clone.path / "scripts/check", "#!/bin/sh\necho ran >> seen\n")
    (clone.path / ".git/hooks").mkdir(exist_ok=True)
    (clone.path / ".git/hooks/pre-push").symlink_to("../../scripts/check")
    install_hook(clone.path)
    assert push(clone.path, "main").returncode == 0
    assert shared.read_text() == "#!/bin/sh\necho ran >> seen\n" and (clone.path / "seen").exists()


def test_a_shared_hooks_path_leaves_other_repositories_alone(clone, make_repo, tmp_path):
    clone.git("config", "--global", "core.hooksPath", tmp_path / "hooks")
    assert install_hook(make_repo("rewards").path) == tmp_path / "hooks/pre-push"
    clone.commit()
    done = push(clone.path, "--quiet", "main")
    assert (done.returncode, done.stdout) == (0, "")


def test_a_lost_python_refuses_the_push_and_shows_in_the_state(clone):
    clone.reward("exact", SOUND)
    clone.commit()
    assert not hook_state(clone.path).ok
    install_hook(clone.path)
    assert hook_state(clone.path).ok and not hook_state(clone.path / "reward_fn").ok
    clone.git("config", "osmosis.python", "/gone/bin/python")
    assert "osmosis hooks install" in hook_state(clone.path).hint
    refused = push(clone.path, "main")
    assert refused.returncode and "cannot find osmosis-kit in /gone/bin/python" in refused.stdout


def test_one_of_two_folders_can_leave(repo):
    for name in "ab":
        repo.reward("exact", SOUND, folder=f"{name}/reward_fn")
        install_hook(repo.path / name)
    remove_hook(repo.path / "a")
    assert [hook_state(repo.path / name).ok for name in "ab"] == [False, True]


def test_where_no_hook_can_run_installing_says_so(repo, tmp_path):
    with pytest.raises(GitError, match="not a git work tree"):
        install_hook(tmp_path)
    repo.git("config", "core.hooksPath", os.devnull)
    with pytest.raises(GitError, match="runs no hooks"):
        install_hook(repo.path)


@pytest.mark.skipif(not shutil.which("pre-commit"), reason="needs the pre-commit framework")
def test_the_pre_commit_frameworks_hooks_and_ours_live_together(clone, tmp_path, monkeypatch):
    monkeypatch.setenv("PRE_COMMIT_HOME", str(tmp_path / "pre-commit"))
    manifest = CHECKOUT / ".pre-commit-hooks.yaml"
    subprocess.run(["pre-commit", "validate-manifest", manifest], check=True)
    # `system` runs the kit under test, where `python` would install one from the network.
    hooks = [{**hook, "language": "system"} for hook in yaml.safe_load(manifest.read_text())]
    clone.write(".pre-commit-config.yaml", yaml.safe_dump({"repos": [{"repo": "local", "hooks": hooks}]}))
    clone.reward("exact", BROKEN)
    clone.commit()
    clone.git("branch", "broken")
    clone.reward("exact", SOUND)
    clone.commit()
    adopt = ["pre-commit", "install", "--hook-type", "pre-push"]
    subprocess.run(adopt, cwd=clone.path, check=True)
    refused = push(clone.path, "broken", env=os.environ)
    assert refused.returncode and "ZeroDivisionError" in refused.stdout

    install_hook(clone.path)
    subprocess.run(adopt, cwd=clone.path, check=True)
    assert hook_state(clone.path).ok and install_hook(clone.path).name == "pre-push.legacy"
    done = push(clone.path, "main", env=os.environ)
    assert done.returncode == 0 and done.stdout.count("Passed") == 1, done.stdout
