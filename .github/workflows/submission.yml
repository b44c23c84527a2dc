# This runs a stranger's code. So it has no secrets, a token that can only read, and uses no
# actions/cache.
# No path filter: GitHub leaves a required check pending if a filter skips its workflow.
name: Verify a submission
on:
  pull_request:
permissions:
  actions: read  # for the recordings
  contents: read
concurrency:
  group: submission-${{ github.ref }}
  cancel-in-progress: true
jobs:
  verify:
    runs-on: ubuntu-latest
    timeout-minutes: 360
    env:
      BASE: ${{ github.event.pull_request.base.sha }}
      BENCH_DATA: /tmp/recordings
      UV_TORCH_BACKEND: cpu  # for the harness, and for the submission's own environment
    steps:
      - name: The harness, from the base branch
        uses: actions/checkout@v6
        with:
          ref: ${{ github.event.pull_request.base.sha }}
          path: harness
          persist-credentials: false
      - name: The pull request
        uses: actions/checkout@v6
        with:
          ref: ${{ github.event.pull_request.head.sha }}
          path: proposed
          fetch-depth: 0
          persist-credentials: false
      - name: Detect changes under submissions/
        id: changes
        run: |
          paths=$(git -C proposed diff --name-only --no-renames "$BASE...HEAD" -- submissions)
          echo "submissions=${paths:+changed}" >> "$GITHUB_OUTPUT"
      - if: steps.changes.outputs.submissions
        uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - if: steps.changes.outputs.submissions
        name: Restore the recordings
        env:
          GH_REPO: ${{ github.repository }}
          GH_TOKEN: ${{ github.token }}
        run: harness/.github/restore-recordings
      - if: steps.changes.outputs.submissions
        name: Install the harness with PyTorch's CPU build
        run: |
          pip install --constraint harness/constraints.txt uv
          uv pip install --system --no-cache --constraint harness/constraints.txt ./harness
      - if: steps.changes.outputs.submissions
        run: bench review proposed --base "$BASE" --download
