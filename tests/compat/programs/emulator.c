/*
 * Frozen: the emulator's C interface as it was released. Add to this file, but change nothing.
 * tests/tools links it. The layouts are PTX's; the other values are plain arithmetic.
 */
#include <assert.h>
#include <lanespec/emulator.h>
#include <lanespec/emulator/nvptx_wmma.h>
#include <lanespec/emulator_interface.h>
#include <stdio.h>
#include <string.h>

static void statuses(void) {
  const lanespec_status all[] = {
      LANESPEC_OK,            LANESPEC_NOT_FOUND,    LANESPEC_MISMATCH,
      LANESPEC_BAD_IMMEDIATE, LANESPEC_UNDEFINED,    LANESPEC_COPIES_DIFFER,
      LANESPEC_OUT_OF_BOUNDS, LANESPEC_NO_SEMANTICS, LANESPEC_INTERNAL_ERROR};
  for (int number = 0; number < 9; ++number)
    assert((int)all[number] == number);
  assert(lanespec_call("sm_80", "nothing", NULL, 0, NULL, 0) == LANESPEC_NOT_FOUND);
  assert(strstr(lanespec_last_error(), "nothing"));
}

/* Ones times twos, over K = 16, plus a half. */
static void typed_calls(void) {
  uint16_t ones[256], a[512], b[512];
  uint64_t elements[256];
  float c[256], d[256], stored[256];
  for (int index = 0; index < 256; ++index)
    ones[index] = 0x3c00, elements[index] = 0x4000, c[index] = 0.5f;
  const lanespec_immediate layout = {.name = "layout", .value = 1};
  const lanespec_operand of_b = {.target = "sm_80", .op = "hmma_m16n16k16_mma_f32f32", .name = "b",
                                 .immediates = &layout, .immediate_count = 1};
  const lanespec_operand of_d = {"sm_80", "__hmma_m16n16k16_mma_f32f32", "out", NULL, 0};
  assert(lanespec_sm_80_hmma_m16n16k16_ld_a(a, ones, sizeof ones, 16, 0) == LANESPEC_OK);
  assert(lanespec_pack(&of_b, elements, 256, b, sizeof b) == LANESPEC_OK);
  assert(lanespec_sm_80_hmma_m16n16k16_mma_f32f32(d, a, b, c, 1, 0) == LANESPEC_OK);
  assert(lanespec_sm_80_hmma_m16n16k16_st_c_f32(stored, sizeof stored, d, 16, 0) == LANESPEC_OK);
  assert(lanespec_unpack(&of_d, d, sizeof d, elements, 256) == LANESPEC_OK);
  for (int index = 0; index < 256; ++index)
    assert(stored[index] == 32.5f && elements[index] == 0x42020000);
}

/* Lane 4r + q gets elements 2q and 2q + 1 of the row at which lane r points. */
static void calls_by_name(void) {
  uint16_t rows[64];
  size_t offsets[32];
  int32_t by_name[32], typed[32];
  for (int index = 0; index < 64; ++index)
    rows[index] = (uint16_t)index, offsets[index / 2] = index / 2 % 8 * 16;
  const lanespec_arg by_field = {
      .data = rows, .bytes = sizeof rows, .immediate = 0, .lane_offsets = offsets};
  const lanespec_arg in_order = {rows, sizeof rows, 0, offsets};
  assert(!lanespec_call("sm_80", "ldmatrix_m8n8_x1_b16", &by_field, 1, by_name, sizeof by_name));
  assert(!lanespec_call("SM_80", "ldmatrix.sync.aligned.m8n8.x1.shared.b16", &in_order, 1, by_name,
                        sizeof by_name));
  assert(!lanespec_sm_80_ldmatrix_m8n8_x1_b16(typed, rows, sizeof rows, offsets));
  assert(by_name[5] == (11 << 16 | 10) && typed[5] == by_name[5]);
}

int main(void) {
  statuses();
  typed_calls();
  calls_by_name();
  puts("all passed");
}
