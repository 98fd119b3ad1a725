name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    env:
      CARGO_INCREMENTAL: 0
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95 --profile default && rustup default 1.95
      # Ubuntu's apt has no LLVM 22, so test.sh takes it from conda-forge.
      - run: echo "$CONDA/condabin" >> "$GITHUB_PATH"
      # The linters and every test. Those that need the reference material in ../shared say that they skip.
      - run: ./test.sh
