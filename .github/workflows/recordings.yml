# Stores the recordings as an artifact, for .github/restore-recordings. Never add a trigger that a
# pull request can cause.
name: Cache the recordings
on:
  push:
    branches: [main]
    paths:
      - .github/workflows/recordings.yml
      - bench/datasets/eeg/sources/builtin/**
      - scripts/download_recordings.py
      - tasks/eeg/**
      - tasks/eeg-groups/**
      - tasks/suites/core*.yaml
  schedule:
    - cron: "43 4 1 * *"  # artifacts expire after 90 days
  workflow_dispatch:
permissions:
  contents: read
jobs:
  download:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    env:
      BENCH_DATA: /tmp/recordings
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Install only the libraries that the downloads need
        run: |
          pip install 'pip>=25.1'
          pip install --constraint constraints.txt --group recordings
          pip install --no-deps .
      - name: Download from the publishers, and add the credits and licences
        run: |
          python scripts/download_recordings.py
          cp docs/eeg-datasets.md "$BENCH_DATA"
      - uses: actions/upload-artifact@v7
        with:
          name: recordings
          path: ${{ env.BENCH_DATA }}
          if-no-files-found: error
