site_name: lmnet
site_dir: build/site
use_directory_urls: false
theme: readthedocs
exclude_docs: hooks.py
hooks: [docs/hooks.py]
validation:
  anchors: warn
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_options: {warnings: false}
            filters: ["!^_"]
            heading_level: 3
            show_bases: false
            show_root_heading: true
            show_source: false
nav:
  - index.md
  - Guides: [calibration.md, control.md, surrogate.md]
  - Manual:
      [fitting.md, reading.md, report.md, dynamic.md, active.md, export.md, tables.md, command.md, scale.md]
  - Reference: [api.md, options.md, model-file.md, limits.md]
  - Background: [method.md, papers.md, benchmarks.md, contributing.md]
