# Copy to .github/workflows/judgefetch.yml. judgefetch is not on PyPI, so this installs it from a
# copy of its source in vendor/judgefetch, such as a git submodule.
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
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
          submodules: true
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: pip install ./vendor/judgefetch

      - name: The limits in judgefetch.toml stop every hostile case
        run: judgefetch fixtures run --config judgefetch.toml --junit reports/config.xml

      # The next two steps are for a fetch function or judge of your own: name it, or remove them.
      # Install its dependencies first.
      - name: Allow the sealed network on this runner
        run: |
          sudo apt-get update
          sudo apt-get install --yes bubblewrap
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - name: Our own judge passes every case
        run: judgefetch fixtures run --target my_judge:judge --junit reports/judge.xml

      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: judgefetch-reports
          path: reports/
