# Copy to .github/workflows/. The baseline is the newest run of ruff that the base branch has in
# .ds-ops/sessions/.
name: findings
on: pull_request
permissions:
  contents: read
jobs:
  findings:
    runs-on: ubuntu-latest
    env:
      AFTERWORD_MODEL: none
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      # Set the variable to where you install afterword from, such as git+https://…
      - run: pip install ruff "$AFTERWORD_SOURCE"
        env:
          AFTERWORD_SOURCE: ${{ vars.AFTERWORD_SOURCE }}
      - run: ruff check --output-format sarif --exit-zero . > ruff.sarif
      - run: >-
          afterword findings compare ruff.sarif --baseline "origin/$GITHUB_BASE_REF"
          --fail-on high --format github
