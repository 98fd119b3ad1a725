; AMD's intrinsics and instructions that are not ops of the spec. common.ll explains the attributes.

declare void @lanespec.hints() "ignores"="llvm.amdgcn.(s.(waitcnt|wait.[a-z]+cnt|nop|sleep|setprio)|sched.(group.)?barrier|iglp.opt)|s_(waitcnt(_[a-z]+)?|wait_[a-z]+cnt|nop|sleep|setprio)|v_nop"

declare ptr @lanespec_cc_dispatch_packet() memory(none) nounwind willreturn "for"="llvm.amdgcn.dispatch.ptr"
declare ptr @lanespec_cc_implicit_arguments() memory(none) nounwind willreturn "for"="llvm.amdgcn.implicitarg.ptr"
declare i64 @lanespec_cc_read_first_lane(i64) "waits" "for"="llvm.amdgcn.readfirstlane.([if](16|32|64)|p[0-9])"
declare i64 @lanespec_cc_read_lane(i64, i32) "waits" "for"="llvm.amdgcn.readlane.([if](16|32|64)|p[0-9])"
declare i32 @lanespec_cc_backward_permute(i32, i32) "waits" "for"="llvm.amdgcn.ds.bpermute"
declare i32 @lanespec_cc_forward_permute(i32, i32) "waits" "for"="llvm.amdgcn.ds.permute"
declare i32 @lanespec_cc_swizzle(i32, i32) "waits" "for"="llvm.amdgcn.ds.swizzle"
declare i32 @lanespec_cc_update_dpp(i32, i32, i32, i32, i32, i32) "waits" "for"="llvm.amdgcn.update.dpp.[if]32"

define internal i32 @lanespec.count.below(i64 %mask, i32 %base) {
  %index = call i32 @lanespec_cc_lane_index()
  %lane = zext i32 %index to i64
  %bit = shl i64 1, %lane
  %below = sub i64 %bit, 1
  %set = and i64 %mask, %below
  %wide = call i64 @llvm.ctpop.i64(i64 %set)
  %count = trunc i64 %wide to i32
  %sum = add i32 %count, %base
  ret i32 %sum
}

define internal i32 @lanespec.count.low(i64 %mask, i32 %base) "for"="llvm.amdgcn.mbcnt.lo" {
  %sum = call i32 @lanespec.count.below(i64 %mask, i32 %base)
  ret i32 %sum
}

define internal i32 @lanespec.count.high(i64 %mask, i32 %base) "for"="llvm.amdgcn.mbcnt.hi" {
  %high = shl i64 %mask, 32
  %sum = call i32 @lanespec.count.below(i64 %high, i32 %base)
  ret i32 %sum
}

define internal float @lanespec.median(float %a, float %b, float %c) "for"="llvm.amdgcn.fmed3.f32" {
  %low = call float @llvm.minnum.f32(float %a, float %b)
  %high = call float @llvm.maxnum.f32(float %a, float %b)
  %capped = call float @llvm.minnum.f32(float %high, float %c)
  %median = call float @llvm.maxnum.f32(float %low, float %capped)
  %a.or.b.nan = fcmp uno float %a, %b
  %c.nan = fcmp uno float %c, %c
  %nan = or i1 %a.or.b.nan, %c.nan
  %least = call float @llvm.minnum.f32(float %low, float %c)
  %y = select i1 %nan, float %least, float %median
  ret float %y
}
