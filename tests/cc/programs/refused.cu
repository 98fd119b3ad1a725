// Each line of the kernel is refused on sm_80.
__global__ void kernel(unsigned *out) {
  out[0] = __nvvm_read_ptx_sreg_clock();
  asm volatile("mov.u32 %0, %%smid;" : "=r"(out[1]));
  asm volatile("bar.sync 1, 64;");
  asm volatile("mbarrier.init.shared.b64 [%0], 32;" ::"r"(out[2]));
  asm volatile("again: bra again;");
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0}, [%1];" : "=r"(out[3]) : "r"(0));
}
