# `mkdocs serve` shows the manual, and `mkdocs build` writes it to site/.
site_name: exactnet
strict: true
hooks: [docs/reference/hooks.py]
watch: [python, README.md]
exclude_docs: |
  __pycache__/
  /reference/hooks.py

theme:
  name: readthedocs
  navigation_depth: 3

markdown_extensions:
  - pymdownx.highlight: {use_pygments: false}
  - pymdownx.superfences
  - toc: {permalink: true}

validation:
  anchors: warn

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            # The source is read and not imported, so the site builds without the Rust extension.
            allow_inspection: false
            docstring_style: numpy
            # The prose names the types. The annotations use aliases that are not public.
            show_signature_annotations: false
            docstring_section_style: list
            filters: ["!^_", "^__call__$"]
            inherited_members: true
            members_order: source
            # The entries of result classes turn this off, since users do not construct those.
            merge_init_into_class: true
            separate_signature: true
            line_length: 80
            show_bases: false
            show_root_heading: true
            show_source: false

# A page of docs/ that is not listed here is added at the end of the manual.
nav:
  - index.md
  - Manual:
      - tutorial.md
      - guide.md
      - tables.md
      - export.md
      - import.md
      - deployed.md
      - trained.md
      - formats.md
      - formulas.md
      - sums.md
      - kernels.md
      - matmul.md
      - emulate.md
      - audit.md
      - check.md
      - limits.md
      - glossary.md
  - Reference:
      - reference/index.md
      - reference/arithmetic.md
      - reference/activations.md
      - reference/networks.md
      - reference/proofs.md
      - reference/sums.md
      - reference/matmul.md
      - reference/audit.md
      - reference/universality.md
      - reference/paper.md
      - reference/errors.md
  - Background:
      - model.md
      - construction.md
      - criteria.md
      - paper.md
      - file-format.md
      - performance.md
      - architecture.md
      - CHANGELOG.md
