name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  check:
    name: Node ${{ matrix.node }}, ${{ matrix.versions }} Kubernetes and Helm
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        include:
          - { node: 20, versions: oldest }
          - { node: 24, versions: latest }
    env:
      NODERELOAD_TEST_VERSIONS: ${{ matrix.versions }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: ${{ matrix.node }}
          cache: npm
      - uses: mamba-org/setup-micromamba@v2
      - name: Unpack promtool
        working-directory: ${{ runner.temp }}
        run: |
          sudo apt-get update
          apt-get download promtool || apt-get download prometheus
          dpkg-deb --extract prom*.deb promtool
          echo "$PWD/promtool/usr/bin" >>"$GITHUB_PATH"
      - run: .ci/run

  image:
    name: Image for ${{ matrix.platform }}, on its real base
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    strategy:
      fail-fast: false
      matrix:
        platform: [linux/amd64, linux/arm64]
    env:
      PLATFORM: ${{ matrix.platform }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: docker/setup-qemu-action@v3
      - run: docker build --platform "$PLATFORM" --tag nodereload .
      - run: docker run --platform "$PLATFORM" --rm --read-only nodereload --version
