#!/usr/bin/env bash
# Compiles the shipped kernels for AMD's or Intel's GPUs offline. Each must have its matrix or
# dot-product instruction, and no kernel of its program may spill.
# usage: compilers.sh BUILD amd|intel
set -euo pipefail
# shellcheck source=tests/outside/common.sh
source "$(dirname "$0")/common.sh"
vendor=$2

# Takes an architecture and perhaps an int8 variant. Writes program.cl, and sets `options`.
print_program() {
  "$build/tests/print_program" "$vendor" "$@" >printed
  options=$(head -n 1 printed)
  tail -n +2 printed >program.cl
}

# Takes a processor and an instruction, and then what print_program does.
for_amd() {
  local processor=$1 instruction=$2 library linked=()
  print_program "${@:3}"
  # The libraries are older than these processors, but only give the built-in functions.
  for library in opencl ocml ockl oclc_{daz_opt_off,finite_only_off,unsafe_math_off,correctly_rounded_sqrt_on} \
    oclc_{wavefrontsize64_off,isa_version_1030,abi_version_400}; do
    linked+=(-Xclang -mlink-builtin-bitcode -Xclang /usr/lib/*/amdgcn/bitcode/"$library.bc")
  done
  # shellcheck disable=SC2086 # A list of words.
  clang-19 -x cl $options -target amdgcn-amd-amdhsa -mcpu="$processor" -mcode-object-version=4 -O3 -S -w \
    -nogpulib "${linked[@]}" program.cl -o program.s
  grep -q "$instruction" program.s || fail "$*: no $instruction"
  if grep -E 'vgpr_spill_count: [1-9]' program.s; then fail "$*: it spills"; fi
}

for_intel() {
  local device=$1 instruction=$2
  print_program "${@:3}"
  rm -rf ./*.bin dump
  # The offline compiler does not announce the extension, and looks for its disassembler by this name.
  ln -sf /usr/lib/*/libiga64.so.1 libiga64.so
  ocloc compile -file program.cl -device "$device" \
    -options "$options -Dcl_intel_subgroup_matrix_multiply_accumulate" >log 2>&1 || fail "$*: $(cat log)"
  if grep spilled log; then fail "$*: it spills"; fi
  LD_LIBRARY_PATH=. ocloc disasm -file program_*.bin -device "$device" -dump dump >log
  grep -q "$instruction" dump/multiply*.asm || fail "$*: no $instruction"
}

if [[ $vendor == amd ]]; then
  command -v clang-19 >/dev/null || skip "needs the package clang-19"
  compgen -G '/usr/lib/*/amdgcn/bitcode' >/dev/null || skip "needs the package rocm-device-libs"
  for variant in 0 1; do
    for_amd gfx1100 v_wmma_i32_16x16x16_iu8 rdna3 $variant
    for_amd gfx1200 v_wmma_i32_16x16x16_iu8 rdna4 $variant
  done
  for_amd gfx1030 v_dot4 rdna2 0 # It has no matrix units, so it gets the portable form.
  for processor in gfx90a gfx942; do for_amd $processor v_mfma_f64_16x16x4 cdna; done
else
  command -v ocloc >/dev/null || skip "needs the package intel-opencl-icd"
  for variant in 0 1; do
    for_intel dg2 dpas xe_hpg $variant
    for_intel pvc dpas xe2 $variant
  done
  for_intel tgllp dp4a xe_lp 0 # Iris Xe has no matrix units, so it gets the portable form.
  for_intel pvc 'mad .*:df' xe2
fi
