# Builds and tests the wheels and the sdist, and keeps them as artifacts. It publishes nothing.
name: Wheels

on:
  workflow_dispatch:
  push:
    tags: ["v*"]
  pull_request:
    paths: ["setup.py", "pyproject.toml", "MANIFEST.in", "mkltrace/**/c/**", "tools/check_install.py", ".github/**"]

permissions:
  contents: read

jobs:
  wheel:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel, windows-2025]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: python -m pip install cibuildwheel==4.4.0 build
      - run: python -m build --sdist --outdir dist
        env:
          MKLTRACE_PURE: "1"
      - name: Build the wheel from the sdist, and try it
        run: python -m cibuildwheel --output-dir dist dist/*.tar.gz
        shell: bash
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.os }}
          path: dist/*
          if-no-files-found: error
