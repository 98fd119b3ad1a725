; What a kernel of either vendor can call besides the spec's ops. It is appended to each module.
;
; The first function here whose pattern matches decides. A pattern is a regular expression, in
; which a dot is only a dot, over a function's name or an inline-assembly mnemonic.
;
;   "for"="P"      Call this function instead, if it takes as many operands. Operands and results
;                  are reinterpreted, cut or padded with zeros to fit. In assembly, the result
;                  goes to the first operand, and one named %shared is an offset in shared memory.
;   "ignores"="P"  Drop the call: it only tunes the GPU's speed.
;   "keeps"="P"    Leave the call for the host's compiler or C library.
;   "refuses"="P"  Report the call as unsupported, like one that nothing matches.
;
;   "waits"        The function can wait or fail, so it needs the lane's position. Beside "keeps",
;                  it is called before the call that is kept.
;   "waits"="all"  The same, and no lane goes on before all lanes of the wave have come.

declare ptr @lanespec_cc_at(ptr, ptr)
declare void @lanespec_cc_call(ptr, ptr)
declare void @lanespec_cc_return()
declare void @lanespec_cc_access(ptr, ptr, ptr)
declare void @lanespec_cc_poll(ptr, ptr, ptr)
declare void @lanespec_cc_wave_op(ptr)
declare void @lanespec_cc_lane_op(ptr, ptr)
declare void @lanespec_cc_add_module(ptr)

declare i32 @lanespec_cc_thread_index(i32) memory(none) nounwind willreturn
declare i32 @lanespec_cc_block_index(i32) memory(none) nounwind willreturn
declare i32 @lanespec_cc_block_size(i32) memory(none) nounwind willreturn
declare i32 @lanespec_cc_grid_size(i32) memory(none) nounwind willreturn
declare i32 @lanespec_cc_lane_index() memory(none) nounwind willreturn "for"="llvm.nvvm.read.ptx.sreg.laneid|%laneid"
declare i32 @lanespec_cc_wave_size() memory(none) nounwind willreturn "for"="llvm.amdgcn.wavefrontsize|llvm.nvvm.read.ptx.sreg.warpsize"
declare i32 @lanespec_cc_is_shared(ptr) "for"="llvm.amdgcn.is.shared|llvm.nvvm.isspacep.shared"
declare i64 @lanespec_cc_ballot(i32) "waits" "for"="llvm.amdgcn.ballot.i(32|64)"
declare i32 @lanespec_cc_barrier_count(i32) "waits"="all" "for"="lanespec_cc_syncthreads_count"
declare i32 @lanespec_cc_barrier_all(i32) "waits"="all" "for"="lanespec_cc_syncthreads_and"
declare void @lanespec_cc_converge() "waits" "for"="llvm.amdgcn.wave.barrier"
declare void @lanespec_cc_trap() "waits" "for"="llvm.(debug|ubsan)?trap|trap"
declare void @lanespec_cc_before_output() "waits" "keeps"="printf"
declare void @lanespec_cc_assertion_failed(ptr)

define internal void @lanespec.assert(ptr %condition, ptr %file, i32 %line, ptr %function) "waits" "for"="__assert_fail" {
  call void @lanespec_cc_assertion_failed(ptr %condition)
  ret void
}

define internal void @lanespec.barrier() "waits"="all" "for"="llvm.amdgcn.s.barrier|s_barrier|llvm.nvvm.barrier0" {
  call i32 @lanespec_cc_barrier_count(i32 0)
  ret void
}

define internal i32 @lanespec.thread.x() "for"="llvm.(amdgcn.workitem.id|nvvm.read.ptx.sreg.tid).x|%tid.x" {
  %index = call i32 @lanespec_cc_thread_index(i32 0)
  ret i32 %index
}

define internal i32 @lanespec.thread.y() "for"="llvm.(amdgcn.workitem.id|nvvm.read.ptx.sreg.tid).y|%tid.y" {
  %index = call i32 @lanespec_cc_thread_index(i32 1)
  ret i32 %index
}

define internal i32 @lanespec.thread.z() "for"="llvm.(amdgcn.workitem.id|nvvm.read.ptx.sreg.tid).z|%tid.z" {
  %index = call i32 @lanespec_cc_thread_index(i32 2)
  ret i32 %index
}

define internal i32 @lanespec.block.x() "for"="llvm.(amdgcn.workgroup.id|nvvm.read.ptx.sreg.ctaid).x|%ctaid.x" {
  %index = call i32 @lanespec_cc_block_index(i32 0)
  ret i32 %index
}

define internal i32 @lanespec.block.y() "for"="llvm.(amdgcn.workgroup.id|nvvm.read.ptx.sreg.ctaid).y|%ctaid.y" {
  %index = call i32 @lanespec_cc_block_index(i32 1)
  ret i32 %index
}

define internal i32 @lanespec.block.z() "for"="llvm.(amdgcn.workgroup.id|nvvm.read.ptx.sreg.ctaid).z|%ctaid.z" {
  %index = call i32 @lanespec_cc_block_index(i32 2)
  ret i32 %index
}

; The GPU's fast approximations get the host's accurate values.

define internal float @lanespec.reciprocal(float %x) "for"="llvm.amdgcn.rcp.f32|(llvm.nvvm.)?rcp.(approx|rn)(.ftz)?.f(32)?" {
  %y = fdiv float 1.0, %x
  ret float %y
}

define internal float @lanespec.root(float %x) "for"="llvm.amdgcn.sqrt.f32|(llvm.nvvm.)?sqrt.(approx|rn)(.ftz)?.f(32)?" {
  %y = call float @llvm.sqrt.f32(float %x)
  ret float %y
}

define internal float @lanespec.reciprocal.root(float %x) "for"="llvm.amdgcn.rsq.f32|(llvm.nvvm.)?rsqrt.approx(.ftz)?.f(32)?" {
  %root = call float @llvm.sqrt.f32(float %x)
  %y = fdiv float 1.0, %root
  ret float %y
}

define internal float @lanespec.exp2(float %x) "for"="llvm.amdgcn.exp2.f32|(llvm.nvvm.)?ex2.approx(.ftz)?.f(32)?" {
  %y = call float @llvm.exp2.f32(float %x)
  ret float %y
}

define internal float @lanespec.log2(float %x) "for"="llvm.amdgcn.log.f32|(llvm.nvvm.)?lg2.approx(.ftz)?.f(32)?" {
  %y = call float @llvm.log2.f32(float %x)
  ret float %y
}

; Casts to __bf16 call these two, which libgcc has only from version 13.

define weak bfloat @__truncsfbf2(float %x) {
  %bits = bitcast float %x to i32
  %high = lshr i32 %bits, 16
  %odd = and i32 %high, 1
  %half = add i32 %odd, 32767
  %sum = add i32 %bits, %half
  %rounded = lshr i32 %sum, 16
  %quiet = or i32 %high, 64
  %nan = fcmp uno float %x, %x
  %wide = select i1 %nan, i32 %quiet, i32 %rounded
  %narrow = trunc i32 %wide to i16
  %y = bitcast i16 %narrow to bfloat
  ret bfloat %y
}

; Rounds to odd on the way, so that rounding twice does no harm.
define weak bfloat @__truncdfbf2(double %x) {
  %near = fptrunc double %x to float
  %back = fpext float %near to double
  %size = call double @llvm.fabs.f64(double %x)
  %back.size = call double @llvm.fabs.f64(double %back)
  %grew = fcmp ogt double %back.size, %size
  %inexact = fcmp one double %back, %x
  %bits = bitcast float %near to i32
  %step = zext i1 %grew to i32
  %sticky = zext i1 %inexact to i32
  %cut = sub i32 %bits, %step
  %odd.bits = or i32 %cut, %sticky
  %odd = bitcast i32 %odd.bits to float
  %y = call bfloat @__truncsfbf2(float %odd)
  ret bfloat %y
}

declare void @lanespec.gpu.only() "refuses"="llvm.(amdgcn|r600|nvvm).[^ ]*|llvm.(read|write)_register[^ ]*|llvm.read(cycle|steady)counter"
declare void @lanespec.portable() "keeps"="llvm.[^ ]*|memcpy|memmove|memset"
declare void @lanespec.maths() "keeps"="(a?(sin|cos|tan)h?|atan2|exp(2|10|m1)?|log(2|10|1p|b)?|ilogb|pow|sqrt|cbrt|hypot|erfc?|[lt]gamma|fabs|floor|ceil|trunc|l?l?(round|rint)|nearbyint|fmod|remainder|fmin|fmax|fdim|fma|copysign|nextafter|ldexp|scalbn|frexp|modf)f?"
