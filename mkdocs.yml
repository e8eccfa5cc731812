site_name: threadviz
site_description: See what CUDA threads do.
use_directory_urls: false # so that the built manual also opens from disk
exclude_docs: |
  *.py
  __pycache__/

nav:
  - Start: index.md
  - Installing: install.md
  - Using it:
      - your-kernel.md
      - explorer.md
      - findings.md
      - patches.md
      - explaining.md
      - values.md
      - sweep.md
      - costs.md
      - compare.md
      - gallery.md
      - emulate.md
      - programs.md
      - native.md
      - troubleshooting.md
  - In a course:
      - courses.md
      - teaching.md
      - site.md
      - embedding.md
      - hosting.md
  - Reference:
      - api.md
      - kernels.md
      - cuda-c.md
      - limits.md
  - Background:
      - how-it-works.md
      - performance.md
      - comparison.md
  - Changing it:
      - architecture.md
      - internals.md

# With --strict, a page that is not listed above fails the build, and so does a link to a missing page or heading.
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false # no request to another site
  features: [content.code.copy, navigation.footer, navigation.sections]
  palette:
    - { media: "(prefers-color-scheme: light)", scheme: default }
    - { media: "(prefers-color-scheme: dark)", scheme: slate }

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true }

hooks: [docs/live_pages.py]

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            extensions: [docs/fence_examples.py]
            filters: ["!^_"]
            heading_level: 3
            members_order: source
            separate_signature: true
            show_bases: false
            show_if_no_docstring: true
            show_root_full_path: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
