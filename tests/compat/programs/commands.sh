#!/usr/bin/env bash
# Frozen: every command and flag as it was released. Add to this file, but change nothing.
#
# Run it in an empty folder, with `lanespec` on the PATH and an LLVM's prefix as its argument. The
# layouts are those of AMD's manuals; the other values are plain arithmetic.
set -euo pipefail
here=$(dirname "$0") llvm=$1
trap 'echo "$0:$LINENO: $BASH_COMMAND" >&2' ERR

# Each reads the output of the command before it.
is() { diff <(printf '%s\n' "$@") -; }
has() { [[ $(cat) == *"$1"* ]]; }

# The exit code of a command, whose output goes to the file `printed`.
code() { "$@" >printed 2>&1 && echo 0 || echo $?; }

lanespec --version | has 'lanespec '
lanespec -V | has 'lanespec '
lanespec --help | has completions
lanespec help run | has --expect
code lanespec frobnicate | is 2
for shell in bash elvish fish powershell zsh; do lanespec completions $shell | has completions; done

own=(--spec "$here/ops.lane")
lanespec check "${own[@]}" --only 'frozen_*'
lanespec new project
(cd project && lanespec check && lanespec fmt --check && lanespec gen && test -d generated/lit)
printf 'op  twice( a:u32 )->u32{\non gfx942\nasm "v_twice"\nret wrap(2*a,u32) by assumed("a test")\n}' >untidy.lane
code lanespec fmt --check untidy.lane | is 1
lanespec fmt untidy.lane
lanespec fmt --check untidy.lane
echo 'op (' >broken.lane
code lanespec check --spec broken.lane | is 1

code lanespec gen "${own[@]}" --out out --check | is 1
lanespec gen "${own[@]}" --out out --emit rust --emit lit --emit include --emit docs --emit site
lanespec gen "${own[@]}" --out out --check
test -f out/rust/Cargo.toml -a -f out/lit/lit.cfg.py -a -f out/site/index.html -a -d out/docs

lanespec list --target gfx942 --only udot4 | has udot4
lanespec list --json --only v_sad_u8 "${own[@]}" >list.json
for key in name file builtins intrinsics instructions targets lanes evidence layout_evidence; do
  has "\"$key\":" <list.json
done
lanespec show v_wmma_f32_16x16x16_f16 --wave 64 --target gfx1100 | has wmma_f32_16x16x16_f16_w64

echo '01020304 | 01010101 | 00000064 | 0' | lanespec run __builtin_amdgcn_udot4 --target gfx942 | is 0000006e
echo '1.5 2 | 4 0.25 | 1 | false' | lanespec run fdot2 --target gfx1100 --wave 32 --decimal | is 7.5
echo '00ff0201 | 0a000204 | 3e8 | 4f4' >calls.txt
lanespec run frozen_sad "${own[@]}" --target gfx942 --expect calls.txt | is '1 passed, 0 failed'
echo '1 | 1 | 0 | 0 | 2' | code lanespec run udot4 --target gfx942 --expect | is 1

mfma=(mfma_f32_16x16x4f32 --target gfx942)
echo '40000000 3f800000 | 40400000 3f800000 | 3f800000' | lanespec dot "${mfma[@]}" | is 41000000
echo '2 1 | 3 1 | 1 | 8' >dots.txt
lanespec dot "${mfma[@]}" --wave 64 --imm blgp=0 --decimal --expect dots.txt | is '1 passed, 0 failed'
echo '2 1 | 3 1 | 1' | lanespec dot "${mfma[@]}" --target gfx90a --decimal --explain | has gfx90a

# A[i][k] is in lane 16k + i. With blgp = 1, B's upper 32 lanes repeat the lower.
lanespec layout "${mfma[@]}" --operand a --tsv >places.tsv
has $'block\trow\tcol\tlane\tregister\tbit\n' <places.tsv
has $'\n0\t3\t2\t35\t0\t0\n' <places.tsv
lanespec layout "${mfma[@]}" --operand A --wave 64 --element 3,2 | has 'lane 35'
lanespec layout "${mfma[@]}" --operand B --imm blgp=1 --element 0,2,3 | has 'lane 3,'
lanespec layout "${mfma[@]}" --operand A --lane 35 | has 'A[3, 2]'
lanespec layout "${mfma[@]}" --operand D | has 63
lanespec layout "${mfma[@]}" --operand C --svg | has '<svg'
lanespec layout "${mfma[@]}" --operand C --svg picture.svg
has '<svg' <picture.svg

lanespec vectors udot4 --target gfx942 --count 3 --seed 7 --imm clamp=1 |
  lanespec run udot4 --target gfx942 --expect | is '3 passed, 0 failed'
lanespec vectors "${mfma[@]}" --wave 64 --dot --count 2 | lanespec dot "${mfma[@]}" --expect | is '2 passed, 0 failed'

message() { printf 'Content-Length: %d\r\n\r\n%s' ${#1} "$1"; }
{
  message '{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"capabilities":{}}}'
  message '{"jsonrpc":"2.0","method":"initialized","params":{}}'
  message '{"jsonrpc":"2.0","id":2,"method":"shutdown"}'
  message '{"jsonrpc":"2.0","method":"exit"}'
} | lanespec lsp | has hoverProvider

lanespec test "${own[@]}" --llvm "$llvm" --strict --shard 1/2 --keep suite | has ' 0 failed'
test -f suite/lit.cfg.py
lanespec verify "${own[@]}" --llvm "$llvm" --strict | has ' 0 differences'
lanespec audit "${own[@]}" --llvm "$llvm" --target gfx942 --brief
code lanespec mutate "${own[@]}" --llvm "$llvm" --sample 1 --seed 2 | grep -qx '[01]'
has caught <printed
lanespec import sad_u8 --target gfx942 --llvm "$llvm" --out imported.lane
has llvm.amdgcn.sad.u8 <imported.lane

lanespec probe udot4 --target gfx942 | has __builtin_amdgcn_udot4
lanespec probe udot4 --target gfx942 --wave 64 --count 4 --seed 1 --imm clamp=0 --out probe.hip
lanespec cc --llvm "$llvm" --offload-arch=gfx942 probe.hip -o probe
./probe | lanespec run udot4 --target gfx942 --expect | is '4 passed, 0 failed'

lanespec gen --emit include --only udot4 --only mfma_f32_16x16x4f32
echo '#define ADDEND HUNDRED' >addend.h
lanespec cc -arch=gfx942 -c "$here/device.hip" -I generated/include -isystem . -iquote . -include addend.h \
  -DHUNDRED=100 -UNDEBUG -std=c++17 -O1 -g -Wall -fno-exceptions -mwavefrontsize64 -MMD -MP -MF rule.d -MT rule
has 'rule: ' <rule.d
lanespec cc --offload-arch=gfx942 -v device.o -L. -lm -lamdhip64 -Wl,--as-needed -MD
./a.out | is '25 28 110'
"$llvm/bin/clang" --target=amdgcn-amd-amdhsa -mcpu=gfx942 -nogpulib -Igenerated/include -O1 -S -o - \
  "$here/device.c" | has 'blgp:1'
