# Building the site runs no submission's code.
name: Publish the site
on:
  push:
    branches: [main]
  workflow_dispatch:
permissions:
  contents: read
concurrency:
  group: pages
jobs:
  build:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Install only the libraries that the site and the manual need
        run: |
          pip install 'pip>=25.1'
          pip install --constraint constraints.txt --group site --group docs
          pip install --no-deps .
      - run: >-
          bench site --from submissions --out site --docs-url docs/index.html
          --repository-url "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"
      - run: mkdocs build --site-dir site/docs
      - uses: actions/upload-pages-artifact@v5
        with:
          path: site
  deploy:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - id: deploy
        uses: actions/deploy-pages@v5
