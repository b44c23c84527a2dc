# constraints.txt hides new releases from the other workflows. This one installs as users do.
name: Install without constraints
on:
  schedule:
    - cron: "17 5 * * 1"
  workflow_dispatch:
permissions:
  contents: read
jobs:
  install:
    strategy:
      fail-fast: false
      matrix:
        include:
          - versions: newest
            install: pip install --no-cache-dir
          - versions: oldest
            install: uv pip install --system --no-cache --torch-backend cpu --resolution lowest-direct
    name: ${{ matrix.versions }} allowed versions
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - if: matrix.versions == 'oldest'
        run: pip install uv
      - run: ${{ matrix.install }} .
      # REVE's checkpoint is gated, and this workflow has no token.
      - run: python scripts/check_install.py --random-weights reve --skip tabpfn tirex-2
      - run: ${{ matrix.install }} '.[tabpfn,tirex]'
      - run: bench check tabpfn
      - run: bench check tirex-2
