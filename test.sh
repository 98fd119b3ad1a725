#!/usr/bin/env bash
# Runs every test, after installing the LLVM that they need.
#
#   ./test.sh           everything
#   ./test.sh --quick   for the edit loop: formatting, the spec's examples and the tests that need
#                       no long build; installs nothing
set -euo pipefail
cd "$(dirname "$0")"

cache=${XDG_CACHE_HOME:-$HOME/.cache}/lanespec
# All packages share their dependencies' builds.
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$PWD/target}

say() { printf '\n== %s\n' "$*" >&2; }

step() {
  say "$*"
  "$@"
}

skip() {
  if [ -n "${LANESPEC_NO_SKIP:-}" ]; then
    echo "error: $1 may not be skipped: $2" >&2
    exit 1
  fi
  echo "SKIPPED $1: $2" >&2
}

# Prints the prefix of a complete LLVM of this major version. The program looks in the same places.
llvm_prefix() {
  local prefix
  for prefix in "$cache/llvm-$1" "/usr/lib/llvm-$1" "/usr/lib64/llvm$1"; do
    if [ -x "$prefix/bin/llc" ] && [ -x "$prefix/bin/clang" ] &&
      { [ -x "$prefix/bin/FileCheck" ] || [ -x "$prefix/libexec/llvm/FileCheck" ]; } &&
      { [ -x "$prefix/bin/lit" ] || [ -f "$prefix/build/utils/lit/lit.py" ]; } &&
      [ -f "$prefix/include/llvm/IR/Intrinsics.td" ] && [ -d "$prefix/include/clang/Basic" ]; then
      echo "$prefix"
      return
    fi
  done
  return 1
}

as_root() {
  if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

from_apt() {
  command -v apt-get >/dev/null || return
  say "installing with apt: $*"
  # One unreachable source need not matter; the installation says if it does.
  as_root apt-get update -qq || true
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "$@"
}

from_conda_forge() {
  local conda prefix=$1
  shift
  for conda in micromamba mamba conda; do
    if command -v "$conda" >/dev/null; then
      say "installing from conda-forge into $prefix: $*"
      "$conda" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@"
      return
    fi
  done
  return 1
}

ensure_llvm() {
  llvm_prefix "$1" >/dev/null ||
    from_apt "clang-$1" "llvm-$1" "llvm-$1-tools" "llvm-$1-dev" "libclang-$1-dev" ||
    from_conda_forge "$cache/llvm-$1" "llvmdev=$1" "clangdev=$1" "lit=$1" ||
    return
  llvm_prefix "$1" >/dev/null
}

ensure_python_linters() {
  [ -x .tools/bin/ruff ] && [ -x .tools/bin/mypy ] && return
  say "installing from PyPI into .tools: ruff mypy"
  { python3 -m venv .tools || { from_apt python3-venv && python3 -m venv .tools; }; } &&
    .tools/bin/pip install --quiet --disable-pip-version-check 'ruff==0.14.*' 'mypy==1.18.*'
}

lint_scripts() {
  local sources source
  if ensure_python_linters; then
    mapfile -t sources < <(find . \( -name target -o -name generated -o -path ./python -o -name '.?*' \) -prune -o -name '*.py' -print)
    step .tools/bin/ruff check --no-cache "${sources[@]}"
    step .tools/bin/ruff format --no-cache --check --line-length 100 "${sources[@]}"
    # On standard input, because a name like lit.cfg.py is no module's.
    for source in "${sources[@]}"; do
      say "mypy $source"
      .tools/bin/mypy --strict --ignore-missing-imports --cache-dir .tools/mypy -c "$(cat "$source")"
    done
  else
    skip "linting Python" "ruff and mypy could not be installed"
  fi
  if command -v shellcheck >/dev/null || from_apt shellcheck; then
    step shellcheck bench.sh test.sh python/test.sh .ci/run
  else
    skip "linting the scripts" "shellcheck could not be installed"
  fi
}

lint_site() {
  local site=codegen/emit/site tools=.tools/node/node_modules/.bin
  if [ ! -x "$tools/biome" ] || [ ! -x "$tools/tsc" ]; then
    say "installing from npm into .tools/node: biome typescript"
    if ! { { command -v npm >/dev/null || from_apt npm; } &&
      npm install --silent --prefix .tools/node @biomejs/biome@2.6 typescript@5.9; }; then
      skip "linting the site" "biome and typescript could not be installed"
      return
    fi
  fi
  step "$tools/biome" check --indent-style=space --line-width=100 "$site/site.js" "$site/site.css"
  step "$tools/tsc" --allowJs --checkJs --noEmit --strict --skipLibCheck --target es2022 \
    --lib es2022,dom,dom.iterable "$site/site.js"
}

test_package() {
  local manifest=(--manifest-path "$1/Cargo.toml")
  step cargo fmt "${manifest[@]}" --check
  step cargo clippy "${manifest[@]}" --all-targets -- -D warnings
  step cargo test "${manifest[@]}" --no-fail-fast
}

lanespec() { cargo run --quiet -- "$@"; }

case "$*" in
  "") ;;
  --quick)
    step cargo fmt --check
    step lanespec check
    step cargo test --test conformance -- --skip mutation
    step cargo test --test lit text::
    say "the quick tests passed"
    exit
    ;;
  *)
    echo "usage: ./test.sh [--quick]" >&2
    exit 2
    ;;
esac

if ! ensure_llvm 22; then
  echo "error: cannot install LLVM 22. apt has no llvm-22 for this system, or needs root;" >&2
  echo "install micromamba or conda, and this script takes it from conda-forge." >&2
  exit 1
fi
ensure_llvm 19 || echo "LLVM 19 could not be installed." >&2
command -v chromium chromium-browser google-chrome >/dev/null || from_apt chromium ||
  echo "Chromium could not be installed." >&2

lint_scripts
lint_site
# The wheel has a build folder of its own, so it can use the cores that the other steps leave idle.
python_log=$(mktemp)
nice python/test.sh >"$python_log" 2>&1 &
python_job=$!
trap 'kill "$python_job" 2>/dev/null || true; rm -f "$python_log"' EXIT
test_package .
step lanespec check
step lanespec fmt --check spec examples
step lanespec gen --check
step lanespec test --strict --llvm "$(llvm_prefix 22)"
step lanespec test --strict --llvm "$(llvm_prefix 22)" --spec examples/x86/spec
if older=$(llvm_prefix 19); then
  step lanespec test --llvm "$older"
else
  skip "the suite under LLVM 19" "it is not installed"
fi
for package in examples/x86 generated/rust tests/emulator; do
  if [ -f "$package/Cargo.toml" ]; then test_package "$package"; fi
done
say python/test.sh
python_status=0
wait "$python_job" || python_status=$?
cat "$python_log"
[ "$python_status" = 0 ] || exit "$python_status"
step lanespec gen --emit rust --spec spec --spec bench/model.lane --only wider_mma --out target/bench/generated
step cargo fmt --manifest-path bench/Cargo.toml --check
step cargo clippy --manifest-path bench/Cargo.toml -- -D warnings
say "all tests passed"
