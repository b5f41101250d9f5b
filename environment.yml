# The libraries are listed once, in pyproject.toml. ONNX Runtime has no build for Python 3.15 yet.
name: tide
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.14
  - pip
  - pip:
      - --editable .[dev]
