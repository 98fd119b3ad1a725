/* Frozen: the device header in C, as it was released. commands.sh compiles it for gfx942. */
#include <lanespec/device.h>

lanespec_v4f32 step(float a, float b, lanespec_v4f32 c) {
  return lanespec_mfma_f32_16x16x4f32(a, b, c, 0, 0, 1);
}
