# The hooks run the tools that `make setup` puts in .venv, so they agree with `make lint` and download nothing.
repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        entry: .venv/bin/ruff check --fix --force-exclude
        language: system
        types: [python]
      - id: ruff-format
        name: ruff format
        entry: .venv/bin/ruff format --force-exclude
        language: system
        types: [python]
      - id: import-layers
        name: import layers
        entry: .venv/bin/lint-imports
        language: system
        files: ^splatscout_ros/.*\.py$
        pass_filenames: false
      - id: mypy
        name: mypy
        entry: .venv/bin/mypy --no-namespace-packages
        language: system
        files: ^splatscout_ros/.*\.py$
        pass_filenames: false
