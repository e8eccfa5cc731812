# Publishes the live site on GitHub Pages. docs/site.md says how to turn it on. It has not been run on GitHub.
name: Live site

on:
  workflow_dispatch: # add `push:` here to publish each change

permissions:
  contents: read
  pages: write
  id-token: write

concurrency: pages

jobs:
  publish:
    runs-on: ubuntu-latest
    environment:
      name: github-pages
      url: ${{ steps.deployed.outputs.page_url }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      # Name your own sources after the folder, as in `site public week1.py:problem round-up`.
      - run: python bootstrap.py site public
      - uses: actions/upload-pages-artifact@v3
        with:
          path: public
      - id: deployed
        uses: actions/deploy-pages@v4
