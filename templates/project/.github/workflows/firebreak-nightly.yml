# Searches scenarios/ for faults every night, in shards that end in one summary.
# Each night goes on from the last, and the summary is green once every schedule has run against the same agent.
# It needs firebreak in package.json. Add the steps that install and build your agent after `npm ci`.
name: Firebreak nightly

on:
  schedule:
    - cron: '17 2 * * *'
  workflow_dispatch:
    inputs:
      seed:
        description: The seed of an earlier night (default is a fresh one)

permissions:
  contents: read

jobs:
  search:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - name: Install bubblewrap, which cuts the agent off from the network
        run: |
          sudo apt-get update -q
          sudo apt-get install -y -q bubblewrap
          # Ubuntu 24.04 denies it the user namespace that it needs.
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: npm ci
      - name: Fetch how far the last night came
        uses: actions/cache@v4
        with:
          path: nightly/progress-*.json
          key: firebreak-${{ matrix.shard }}-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: firebreak-${{ matrix.shard }}-
      - name: Search
        env:
          SEED: ${{ inputs.seed }}
          SHARD: ${{ matrix.shard }}/${{ strategy.job-total }}
        # A finding (1) or an inconclusive night (3) is for the summary to report.
        run: npx --no firebreak nightly --shard "$SHARD" ${SEED:+--seed "$SEED"} --resume nightly --output nightly || [[ $? == [13] ]]
      - uses: actions/upload-artifact@v4
        with:
          name: shard-${{ matrix.shard }}
          path: nightly/shard-*.json
          overwrite: true

  summary:
    needs: search
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - run: npm ci
      - uses: actions/download-artifact@v4
        with:
          pattern: shard-*
          path: nightly
          merge-multiple: true
      - name: Merge the shards
        run: npx --no firebreak nightly --merge nightly --output nightly --require-complete
      - if: ${{ !cancelled() }}
        run: cat nightly/summary.md >> "$GITHUB_STEP_SUMMARY"
      # Unpack this as nightly/ in a checkout, and the summary's commands work as they are.
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: nightly
          path: nightly
          overwrite: true
