from osmosis_kit.repo.layout import reward_files, walk


def test_a_linked_folder_of_rewards_counts_once(repo):
    repo.write("reward_fn/own/a.py", "")
    repo.write("lib/b.py", "")
    links = {"shared": "../lib", "twice": "../lib", "alias": "own", "up": "..", "shared/back": "../reward_fn"}
    for name, target in links.items():
        (repo.path / "reward_fn" / name).symlink_to(target)
    assert reward_files(repo.path) == ["reward_fn/own/a.py", "reward_fn/shared/b.py"]


def test_links_out_of_the_repository_are_followed_for_rewards_and_not_for_data(repo, make_repo):
    """Or a cached report would outlive an edit to the reward."""
    other = make_repo("other")
    other.write("rewards/a.py", "")
    other.write("data/huge.bin", "")
    (repo.path / "reward_fn").symlink_to(other.path / "rewards")
    (repo.path / "data").symlink_to(other.path / "data")
    assert list(walk(repo.path)) == [repo.path / "reward_fn/a.py"]
