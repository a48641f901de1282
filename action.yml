name: osmosis-kit
description: Test reward functions, show what a pull request does to their scores, and publish the default branch.
branding:
  icon: check-circle
  color: blue

inputs:
  repo:
    description: The folder that holds reward_fn/, from the top of the checkout.
    default: "."
  data:
    description: The rows for the diff, from that folder. By default, the configured dataset and the examples.
    default: ""
  strict:
    description: Set to true to fail on warnings too.
    default: "false"
  allow-judges:
    description: Set to true to score rubrics in the diff, which may cost money.
    default: "false"
  install:
    description: Set to false if the kit and the repository's dependencies are already installed.
    default: "true"
  github-token:
    description: The token for the pull request's comment. Empty, no comment is left.
    default: ${{ github.token }}
  url:
    description: The platform that the default branch is published to. Empty, nothing is published.
    default: ""
  token:
    description: A token that may publish there.
    default: ""

outputs:
  sarif:
    description: The path of the findings as SARIF.
    value: ${{ steps.test.outputs.sarif }}
  junit:
    description: The path of the results as JUnit XML.
    value: ${{ steps.test.outputs.junit }}

runs:
  using: composite
  steps:
    - name: Install
      id: install
      if: inputs.install == 'true'
      shell: bash
      env:
        REWARDS: ${{ inputs.repo }}
      # The kit comes from this action's own files, so the two are always of one version.
      run: |
        python3 -m venv "$RUNNER_TEMP/osmosis-kit"
        "$RUNNER_TEMP/osmosis-kit/bin/python" -m pip install --quiet "$GITHUB_ACTION_PATH"
        "$RUNNER_TEMP/osmosis-kit/bin/osmosis-kit" ci install --repo "$REWARDS"
        echo "$RUNNER_TEMP/osmosis-kit/bin" >> "$GITHUB_PATH"

    - name: Test
      id: test
      shell: bash
      env:
        REWARDS: ${{ inputs.repo }}
        STRICT: ${{ inputs.strict }}
      run: |
        reports=$(mktemp -d "$RUNNER_TEMP/osmosis-reports.XXXXXX")
        printf 'sarif=%s\njunit=%s\n' "$reports/osmosis.sarif" "$reports/junit.xml" >> "$GITHUB_OUTPUT"
        options=(--repo "$REWARDS" --sarif "$reports/osmosis.sarif" --junit "$reports/junit.xml")
        if [ "$STRICT" = true ]; then options+=(--strict); fi
        osmosis-kit test "${options[@]}"

    - name: Diff
      # After failed tests too: the diff often shows why they failed.
      if: ${{ !cancelled() && steps.test.outcome != 'skipped' && github.event_name == 'pull_request' }}
      shell: bash
      env:
        REWARDS: ${{ inputs.repo }}
        DATA: ${{ inputs.data }}
        ALLOW_JUDGES: ${{ inputs.allow-judges }}
        GITHUB_TOKEN: ${{ inputs.github-token }}
      run: |
        options=(--repo "$REWARDS" --data "$DATA")
        if [ "$ALLOW_JUDGES" = true ]; then options+=(--allow-judges); fi
        osmosis-kit ci diff "${options[@]}"

    - name: Sync
      if: github.event_name != 'pull_request'
      shell: bash
      env:
        REWARDS: ${{ inputs.repo }}
        OSMOSIS_URL: ${{ inputs.url || env.OSMOSIS_URL }}
        OSMOSIS_TOKEN: ${{ inputs.token || env.OSMOSIS_TOKEN }}
      run: osmosis-kit ci sync --repo "$REWARDS"
