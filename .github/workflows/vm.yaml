# Reboots a real kernel under systemd. It is too slow for every pull request.
name: Real machine

on:
  schedule:
    - cron: '17 3 * * *'
  pull_request:
    paths: ['src/cluster/jobs/**', 'test/vm/**', '.github/workflows/vm.yaml']
  workflow_dispatch:

permissions:
  contents: read

jobs:
  guest:
    name: Debian guest in QEMU
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 24
          cache: npm
      - uses: mamba-org/setup-micromamba@v2
      - name: Install QEMU, the guest's builders and the BMC simulator
        run: |
          sudo apt-get update
          # The IPMI packages would start services that look for a real BMC.
          sudo systemctl mask openipmi.service ipmievd.service
          sudo apt-get install --yes --no-install-recommends \
            buildah busybox-static debian-archive-keyring ipmitool mmdebstrap openipmi qemu-system-x86
      - run: npm ci
      - run: sudo env "PATH=$PATH" "MAMBA_EXE=$MAMBA_EXE" npm run test:vm
