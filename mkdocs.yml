# `mkdocs serve` shows the manual, and `mkdocs build` writes it to site/.
site_name: exactnet
strict: true
hooks: [docs/reference/hooks.py]
watch: [python, README.md]
exclude_docs: |
  __pycache__/
  /pictures.py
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

# A page of docs/ that is not listed here is added at the end of "The project".
nav:
  - index.md
  - Start here:
      - tutorial.md
      - scopes.md
  - Construct a network:
      - guide.md
      - export.md
      - check.md
  - Test a kernel:
      - kernels.md
      - matmul.md
      - audit.md
      - sums.md
      - emulate.md
  - Verify a model:
      - import.md
      - trained.md
      - deployed.md
  - The project:
      - limits.md
      - performance.md
      - architecture.md
      - CHANGELOG.md
  - Reference:
      - reference/index.md
      - reference/glossary.md
      - reference/formats.md
      - reference/formulas.md
      - reference/command.md
      - reference/tables.md
      - reference/file-format.md
      - reference/exports.md
      - reference/kernel-rules.md
      - reference/engines.md
      - reference/scales.md
      - reference/emulated.md
      - reference/operators.md
      - reference/vnnlib.md
  - Python API:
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
  - Proofs and methods:
      - proofs/index.md
      - proofs/trust.md
      - proofs/bounds.md
      - proofs/linear-bounds.md
      - proofs/deployed.md
      - proofs/rounding.md
      - proofs/excess.md
      - proofs/reveal.md
      - proofs/construction.md
      - proofs/paper.md
      - proofs/criteria.md
