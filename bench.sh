#!/usr/bin/env bash
# Prints lanespec's speed as ratios to peers that are timed in the same run. Use an idle machine.
#
#   ./bench.sh [emulator] [generator] [builds]     the default is all of them
#
# `emulator` installs its Python peers, PyTorch among them, into .tools/bench. PYTHON names an
# interpreter that has them already. All need LLVM 22, which ./test.sh installs.
set -euo pipefail
cd "$(dirname "$0")"

export CARGO_TARGET_DIR=$PWD/target
work=target/bench
lanespec=target/release/lanespec

# The best wall time, in seconds, of so many runs of a command.
best_of() {
  local runs=$1 start times=()
  shift
  for _ in $(seq "$runs"); do
    start=$EPOCHREALTIME
    "$@" >/dev/null 2>&1 || { echo "error: this failed: $*" >&2 && return 1; }
    times+=("$start $EPOCHREALTIME")
  done
  printf '%s\n' "${times[@]}" | awk 'NR == 1 || $2 - $1 < best { best = $2 - $1 } END { printf "%.2f", best }'
}

row() { awk -v work="$1" -v time="$2" -v peer="$3" 'BEGIN { printf "| %s | %s | %.2f |\n", work, time, time / peer }'; }

emulator() {
  local python=${PYTHON:-.tools/bench/bin/python} rates
  if [ -z "${PYTHON:-}" ]; then
    echo "installing from PyPI into .tools/bench: mmasim ml_dtypes, and ./python" >&2
    python3 -m venv .tools/bench
    "$python" -m pip install --quiet mmasim ml_dtypes ./python
  fi
  "$lanespec" gen --emit rust --spec spec --spec bench/model.lane --out "$work/generated"
  cargo build --release --quiet --manifest-path bench/Cargo.toml --examples
  mapfile -t rates < <(PATH=$(dirname "$python"):$PATH TORCHDYNAMO_DISABLE=1 "$python" bench/peers.py)
  [ "${#rates[@]}" -gt 0 ] || echo "SKIPPED the peers in Python: bench/peers.py failed" >&2
  if "$python" -c 'import lanespec'; then rates+=("python=$("$python" python/bench.py)"); fi
  "$lanespec" cc --offload-arch=gfx942 -O2 examples/kernels/mfma_gemm.hip -o "$work/kernel"
  rates+=("kernel=$(RAYON_NUM_THREADS=1 "$work/kernel" 1024 | cut -d' ' -f7)")
  target/release/examples/lanespec-bench "${rates[@]}"
}

fresh_gen() { rm -rf "$work/fresh" && "$lanespec" gen --out "$work/fresh"; }

generator() {
  local llvm=${LLVM:-/usr/lib/llvm-22} peer op=(mfma_f32_16x16x32_fp8_fp8 --target gfx942)
  peer=$(best_of 5 "$llvm/bin/llvm-tblgen" -gen-intrinsic-impl -I "$llvm/include" "$llvm/include/llvm/IR/Intrinsics.td")
  printf '\n## The generator\n\n| Work | Seconds | Times llvm-tblgen |\n|---|---|---|\n'
  row "llvm-tblgen -gen-intrinsic-impl" "$peer" "$peer"
  row "gen, into an empty folder" "$(best_of 5 fresh_gen)" "$peer"
  row "show, one op" "$(best_of 9 "$lanespec" show "${op[@]}")" "$peer"
  row "run, one op by its builtin" "$(best_of 9 "$lanespec" run "__builtin_amdgcn_${op[0]}" "${op[@]:1}" /dev/null)" "$peer"
  row "test, one op" "$(best_of 3 "$lanespec" test --llvm "$llvm" --only "${op[0]}")" "$peer"
  row "test, everything" "$(best_of 1 "$lanespec" test --llvm "$llvm")" "$peer"
  printf '\ngenerated/ holds %s bytes.\n' "$(find "$work/fresh" -type f -exec cat {} + | wc -c)"
}

# Builds the emulator anew, but not its dependencies.
rebuild() {
  touch "$work/fresh/rust/src/lib.rs"
  cargo build --release --manifest-path "$work/fresh/rust/Cargo.toml" "$@"
}

builds() {
  local all
  fresh_gen
  rebuild --quiet --no-default-features
  all=$(best_of 1 rebuild)
  printf '\n## Building the emulator in release\n\n| Features | Seconds | Share of all |\n|---|---|---|\n'
  row all "$all" "$all"
  row gfx942 "$(best_of 1 rebuild --no-default-features --features gfx942)" "$all"
}

[ $# -gt 0 ] || set -- emulator generator builds
cargo build --release --quiet
for section in "$@"; do
  case $section in
    emulator | generator | builds) "$section" ;;
    *) echo "usage: ./bench.sh [emulator] [generator] [builds]" >&2 && exit 2 ;;
  esac
done
