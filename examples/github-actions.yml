# Copy to .github/workflows/judgefetch.yml, and put fixtures-baseline.txt in your repository's root.
# judgefetch is not on PyPI, so this installs it from a copy of its source in vendor/judgefetch,
# such as a git submodule.
name: judgefetch fixtures

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  fixtures:
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
          submodules: true
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: pip install './vendor/judgefetch[mcp]'

      - name: The limits in judgefetch.toml stop every hostile case
        run: judgefetch fixtures run --config judgefetch.toml --junit reports/config.xml

      # The next steps test the tool that your agents run. Here it is an MCP server: name yours,
      # or use --command, --proxy-command or --target. Install its dependencies first.
      - name: Allow the sealed network on this runner
        run: |
          sudo apt-get update
          sudo apt-get install --yes bubblewrap
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      # To make the baseline, run this once with --write-baseline in place of --baseline.
      - name: Our fetch tool has no new miss
        run: >-
          judgefetch fixtures run --mcp 'judgefetch mcp --no-harness'
          --baseline fixtures-baseline.txt
          --junit reports/tool.xml --markdown reports/scorecard.md
      - name: Show the scorecard
        if: ${{ !cancelled() && hashFiles('reports/scorecard.md') != '' }}
        run: cat reports/scorecard.md >> "$GITHUB_STEP_SUMMARY"

      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: judgefetch-reports
          path: reports/
