name: Tests in desktop Slicer

on:
  workflow_dispatch:
  schedule:
    - cron: "0 4 * * 1"

permissions:
  contents: read

jobs:
  desktop:
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, windows-2022, macos-14]
        slicer: ["5.10", "5.12"]
    defaults:
      run:
        shell: bash
    env:
      DOWNLOAD: https://download.slicer.org/download?stability=release&version=${{ matrix.slicer }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Install Slicer on Linux
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update -qq
          sudo apt-get install -y -qq xvfb libglu1-mesa libpulse-mainloop-glib0 libnss3 libasound2t64 qt5dxcb-plugin libsm6
          mkdir "$RUNNER_TEMP/slicer"
          curl -fsSL "$DOWNLOAD&os=linux" | tar -xz --strip-components=1 -C "$RUNNER_TEMP/slicer"
          Xvfb :99 -screen 0 1920x1200x24 >/dev/null 2>&1 &
          printf 'DISPLAY=:99\nRADRECEPTOR_SLICER=%s\n' "$RUNNER_TEMP/slicer/Slicer" >> "$GITHUB_ENV"
      - name: Install Slicer on Windows
        if: runner.os == 'Windows'
        shell: pwsh
        # The runner has a small screen and no graphics card, so Slicer gets Mesa's software OpenGL.
        run: |
          Set-DisplayResolution -Width 1920 -Height 1080 -Force
          Set-Location $env:RUNNER_TEMP
          curl.exe -fsSL -o setup.exe "$env:DOWNLOAD&os=win"
          Start-Process -Wait .\setup.exe -ArgumentList "/S", "/D=$env:RUNNER_TEMP\slicer"
          curl.exe -fsSL -o mesa.7z https://github.com/pal1000/mesa-dist-win/releases/download/24.3.4/mesa3d-24.3.4-release-msvc.7z
          if ((Get-FileHash mesa.7z).Hash -ne "7ebc711ad1896ac88ab21e142f1017f8ff035f0f342bdb72fbb5e2eb881ba363") { throw "Mesa differs" }
          7z x mesa.7z -omesa
          Copy-Item mesa\x64\opengl32.dll, mesa\x64\libgallium_wgl.dll, mesa\x64\libglapi.dll slicer\bin
          "GALLIUM_DRIVER=llvmpipe", "RADRECEPTOR_SLICER=$env:RUNNER_TEMP\slicer\Slicer.exe" | Add-Content $env:GITHUB_ENV
      - name: Install Slicer on macOS
        if: runner.os == 'macOS'
        run: |
          cd "$RUNNER_TEMP"
          softwareupdate --install-rosetta --agree-to-license
          curl -fsSL -o slicer.dmg "$DOWNLOAD&os=macosx"
          hdiutil attach slicer.dmg -nobrowse -mountpoint mounted <<< Y >/dev/null
          cp -R mounted/Slicer.app .
          echo "RADRECEPTOR_SLICER=$PWD/Slicer.app/Contents/MacOS/Slicer" >> "$GITHUB_ENV"
      # The first test presses Install. Those on real images are skipped, since the images may not be redistributed.
      - name: Run the desktop tests
        run: |
          python -m pip install pytest psutil
          python -m pytest --confcutdir Testing/desktop Testing/desktop
