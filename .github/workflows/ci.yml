name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest]
        node: [24]
        wheel: [0.2.1rc2, newest]
        include:
          - { os: ubuntu-latest, node: 22, wheel: 0.2.1rc2 }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    env:
      HARNESS_WHEEL: ${{ matrix.wheel }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: ${{ matrix.node }}
      - if: runner.os == 'Linux'
        run: |
          sudo apt-get update
          sudo apt-get install -y bubblewrap tmux postgresql
          # Ubuntu otherwise denies bubblewrap its user namespace.
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - if: runner.os == 'macOS'
        run: |
          brew install tmux postgresql@17
          echo "$(brew --prefix postgresql@17)/bin" >> "$GITHUB_PATH"
      - run: npm test

  # The scripted workers in most tests speak bash, so Windows runs the checks and the whole main job instead.
  windows:
    strategy:
      fail-fast: false
      matrix:
        wheel: [0.2.1rc2, newest]
    runs-on: windows-latest
    timeout-minutes: 30
    env:
      HARNESS_WHEEL: ${{ matrix.wheel }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - run: npm run check
      - run: npm start
      - run: npx vitest run test/integrity test/setup/config-formats.test.ts test/setup/platforms.test.ts
