name: Self-test in desktop Slicer

on:
  workflow_dispatch:
  schedule:
    - cron: "0 4 * * 1"

permissions:
  contents: read

jobs:
  self-test:
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    strategy:
      fail-fast: false
      matrix:
        slicer: ["5.10", "5.12"]
    steps:
      - uses: actions/checkout@v4
      - name: Install Slicer
        run: |
          sudo apt-get update -qq
          sudo apt-get install -y -qq xvfb libglu1-mesa libpulse-mainloop-glib0 libnss3 libasound2t64 qt5dxcb-plugin libsm6
          mkdir "$RUNNER_TEMP/slicer"
          curl -fsSL "https://download.slicer.org/download?os=linux&stability=release&version=${{ matrix.slicer }}" |
            tar -xz --strip-components=1 -C "$RUNNER_TEMP/slicer"
      - name: Run the self-test
        run: >
          xvfb-run -a "$RUNNER_TEMP/slicer/Slicer" --no-splash --testing
          --additional-module-paths "$PWD/RadReceptor"
          --python-code "import slicer.testing; slicer.testing.runUnitTest(['$PWD/RadReceptor'], 'RadReceptor')"
