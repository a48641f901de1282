"""Finds the commit that a pull request should be compared with, in whatever checkout CI made."""

from __future__ import annotations

from osmosis_kit.errors import GitError
from osmosis_kit.git import Git


def base_commit(git: Git, base_tip: str, head_tip: str) -> str:
    """The commit from which HEAD differs by the pull request alone, fetched if the clone lacks it."""
    # From the object itself, since a shallow clone hides its oldest commits' parents.
    header = git.run("cat-file", "commit", git.commit()).partition("\n\n")[0]
    parents = [line.removeprefix("parent ") for line in header.split("\n") if line.startswith("parent ")]
    if parents[1:] == [head_tip]:  # GitHub's trial merge, whose base may be newer than the event's
        return _fetched(git, parents[0])
    return git.ask("merge-base", _fetched(git, base_tip), "HEAD") or base_tip


def _fetched(git: Git, commit: str) -> str:
    if git.find_commit(commit) is None:
        depth = ["--depth=1"] if git.is_shallow() else []
        try:
            git.run("fetch", "--quiet", "--no-tags", *depth, "--end-of-options", "origin", commit, timeout=300)
        except GitError as error:
            hint = "Set `fetch-depth: 0` on actions/checkout."
            raise GitError(
                f"the base commit {commit[:10]} is not in this clone, and {error.message}", hint=hint
            ) from None
    return git.commit(commit)
