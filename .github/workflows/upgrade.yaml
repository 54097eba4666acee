# Upgrades from the last release in the middle of runs.
name: Upgrade

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  upgrade:
    name: With the ${{ matrix.versions }} Kubernetes and Helm
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    strategy:
      fail-fast: false
      matrix:
        versions: [oldest, latest]
    env:
      NODERELOAD_TEST_VERSIONS: ${{ matrix.versions }}
    steps:
      - uses: actions/checkout@v5
        with:
          # The release is built from the history.
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 24
          cache: npm
      - uses: mamba-org/setup-micromamba@v2
      - run: npm ci
      - run: npm run test:upgrade
