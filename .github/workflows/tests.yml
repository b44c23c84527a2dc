# No path filter: GitHub leaves a required check pending if a filter skips its workflow.
name: Tests
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
concurrency:
  group: tests-${{ github.event.pull_request.number || github.sha }}
  cancel-in-progress: true
jobs:
  tests:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Install with PyTorch's CPU build
        run: |
          pip install --constraint constraints.txt uv
          python -m venv .venv
          uv pip install --python .venv --no-cache --torch-backend cpu \
            --constraint constraints.txt --editable '.[dev]'
      - run: .ci/run
  recordings:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions:
      actions: read
      contents: read
    env:
      BENCH_DATA: /tmp/recordings
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Install with PyTorch's CPU build
        run: |
          pip install --constraint constraints.txt uv
          uv pip install --system --no-cache --torch-backend cpu \
            --constraint constraints.txt --editable . pytest hypothesis
      - name: Restore the recordings
        env:
          GH_REPO: ${{ github.repository }}
          GH_TOKEN: ${{ github.token }}
        run: .github/restore-recordings
      - name: Download those that the artifact lacks
        run: python scripts/download_recordings.py
      # The readers' format samples have no publisher to download them from.
      - run: pytest tests/datasets/eeg --ignore tests/datasets/eeg/test_readers.py
