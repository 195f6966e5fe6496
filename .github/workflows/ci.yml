name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      # The last one listed is python3. The other is for the tests on the newest Python.
      - uses: actions/setup-python@v5
        with:
          python-version: |
            3.14
            3.11
      - uses: mamba-org/setup-micromamba@v2
      - run: .ci/run
