# The long property suites and the fault search, in shards that end in one summary.
name: Nightly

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
          node-version: 20
      - name: Install bubblewrap, which cuts the agent off from the network
        run: |
          sudo apt-get update -q
          sudo apt-get install -y -q bubblewrap
          # Ubuntu 24.04 denies it the user namespace that it needs.
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      # The truth suite installs PostgreSQL, Valkey and MinIO with it.
      - uses: mamba-org/setup-micromamba@v2
      - run: npm ci
      - name: Search
        env:
          SEED: ${{ inputs.seed }}
          SHARD: ${{ matrix.shard }}/${{ strategy.job-total }}
        # A finding (1) or an inconclusive night (3) is for the summary to report.
        run: npm run nightly -- --shard "$SHARD" ${SEED:+--seed "$SEED"} --output nightly || [[ $? == [13] ]]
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
          node-version: 20
      - run: npm ci
      - uses: actions/download-artifact@v4
        with:
          pattern: shard-*
          path: nightly
          merge-multiple: true
      - name: Merge the shards
        run: npm run nightly -- --merge nightly --output nightly
      - if: ${{ !cancelled() }}
        run: cat nightly/summary.md >> "$GITHUB_STEP_SUMMARY"
      # Unpack this as nightly/ in a checkout, and the summary's commands work as they are.
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: nightly
          path: nightly
          overwrite: true
