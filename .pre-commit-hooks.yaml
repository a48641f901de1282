- id: osmosis-validate
  name: osmosis validate
  description: Validate the rewards before each commit.
  entry: osmosis-kit validate
  language: python
  pass_filenames: false
  always_run: true
  stages: [pre-commit, pre-merge-commit, manual]
  minimum_pre_commit_version: "3.2.0"

- id: osmosis-pre-push
  name: osmosis validate (pushed commit)
  description: Validate the commit being pushed, not the work tree.
  entry: osmosis-kit hooks pre-commit-push
  language: python
  pass_filenames: false
  always_run: true
  stages: [pre-push]
  minimum_pre_commit_version: "3.2.0"
