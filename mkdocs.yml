site_name: bagwood
theme:
  name: readthedocs
  navigation_depth: 2
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_options: {warnings: false}
            heading_level: 3
            show_bases: false
            show_root_heading: true
            show_root_full_path: false
            show_source: false
markdown_extensions:
  - toc: {permalink: true, toc_depth: 3}
validation:
  anchors: warn
  omitted_files: warn
nav:
  - Start: index.md
  - tutorial.md
  - Coming from:
      - scikit-learn: from-scikit-learn.md
      - R: from-r.md
  - Guide:
      - inputs.md
      - forests.md
      - auto-forests.md
      - judging.md
      - tuning.md
      - explaining.md
      - uncertainty.md
      - outliers.md
      - survival.md
      - plots.md
      - robust-estimation.md
      - command-line.md
      - reading-tables.md
      - scale.md
      - exporting.md
  - Reference:
      - api.md
      - model-format.md
      - performance.md
      - promises.md
      - limits.md
      - architecture.md
