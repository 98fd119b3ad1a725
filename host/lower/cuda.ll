; NVIDIA's intrinsics and PTX that are not ops of the spec. common.ll explains the attributes.

declare void @lanespec.fences() "ignores"="llvm.nvvm.(membar.(cta|gl|sys)|nanosleep)|membar.(cta|gl|sys)|fence.(sc|acq_rel).(cta|gpu|sys)|nanosleep.u32|prefetch(.global)?.L[12]"

declare i32 @lanespec_cc_shuffle(i32, i32, i32, i32, i32)
declare i32 @lanespec_cc_lanes_with(i32, i64, i64)
declare i32 @lanespec_cc_reduce(i32, i32, i32)
declare void @lanespec_cc_copy_async(ptr %shared, ptr %source, i32 %bytes, i32 %source.bytes) "waits" "for"="cp.async.c[ag].shared(::cta)?.global(.L2::[0-9]+B)?"
declare void @lanespec_cc_commit_copies() "for"="llvm.nvvm.cp.async.commit.group|cp.async.commit_group"
declare void @lanespec_cc_wait_for_copies(i32) "waits" "for"="llvm.nvvm.cp.async.wait.group|cp.async.wait_group"

define internal void @lanespec.copy(ptr %shared, ptr %source, i32 %bytes) "waits" "for"="cp.async.c[ag].shared(::cta)?.global(.L2::[0-9]+B)?" {
  call void @lanespec_cc_copy_async(ptr %shared, ptr %source, i32 %bytes, i32 %bytes)
  ret void
}

define internal void @lanespec.copy.4(ptr %to, ptr %from) "waits" "for"="llvm.nvvm.cp.async.c[ag].shared.global.4" {
  call void @lanespec_cc_copy_async(ptr %to, ptr %from, i32 4, i32 4)
  ret void
}

define internal void @lanespec.copy.8(ptr %to, ptr %from) "waits" "for"="llvm.nvvm.cp.async.c[ag].shared.global.8" {
  call void @lanespec_cc_copy_async(ptr %to, ptr %from, i32 8, i32 8)
  ret void
}

define internal void @lanespec.copy.16(ptr %to, ptr %from) "waits" "for"="llvm.nvvm.cp.async.c[ag].shared.global.16" {
  call void @lanespec_cc_copy_async(ptr %to, ptr %from, i32 16, i32 16)
  ret void
}

define internal void @lanespec.wait.for.all.copies() "waits" "for"="llvm.nvvm.cp.async.wait.all|cp.async.wait_all" {
  call void @lanespec_cc_commit_copies()
  call void @lanespec_cc_wait_for_copies(i32 0)
  ret void
}

define internal i32 @lanespec.block.size.x() "for"="(llvm.nvvm.read.ptx.sreg.|%)ntid.x" {
  %size = call i32 @lanespec_cc_block_size(i32 0)
  ret i32 %size
}

define internal i32 @lanespec.block.size.y() "for"="(llvm.nvvm.read.ptx.sreg.|%)ntid.y" {
  %size = call i32 @lanespec_cc_block_size(i32 1)
  ret i32 %size
}

define internal i32 @lanespec.block.size.z() "for"="(llvm.nvvm.read.ptx.sreg.|%)ntid.z" {
  %size = call i32 @lanespec_cc_block_size(i32 2)
  ret i32 %size
}

define internal i32 @lanespec.grid.size.x() "for"="(llvm.nvvm.read.ptx.sreg.|%)nctaid.x" {
  %size = call i32 @lanespec_cc_grid_size(i32 0)
  ret i32 %size
}

define internal i32 @lanespec.grid.size.y() "for"="(llvm.nvvm.read.ptx.sreg.|%)nctaid.y" {
  %size = call i32 @lanespec_cc_grid_size(i32 1)
  ret i32 %size
}

define internal i32 @lanespec.grid.size.z() "for"="(llvm.nvvm.read.ptx.sreg.|%)nctaid.z" {
  %size = call i32 @lanespec_cc_grid_size(i32 2)
  ret i32 %size
}

define internal void @lanespec.numbered.barrier(i32 %number) "waits"="all" "for"="llvm.nvvm.barrier.cta.sync(.aligned)?.all|bar(rier)?(.cta)?.sync(.aligned)?" {
  call void @lanespec.barrier()
  ret void
}

define internal void @lanespec.sync.lanes(i32 %mask) "waits" "for"="(llvm.nvvm.)?bar.warp.sync" {
  call i32 @lanespec_cc_lanes_with(i32 %mask, i64 0, i64 0)
  ret void
}

define internal i64 @lanespec.active() "waits" "for"="llvm.nvvm.activemask|activemask.b32" {
  %lanes = call i64 @lanespec_cc_ballot(i32 1)
  ret i64 %lanes
}

define internal i32 @lanespec.vote(i32 %mask, i64 %vote) "waits" "for"="llvm.nvvm.vote.ballot.sync" {
  %lanes = call i32 @lanespec_cc_lanes_with(i32 %mask, i64 %vote, i64 1)
  ret i32 %lanes
}

define internal i32 @lanespec.match(i32 %mask, i64 %value) "waits" "for"="llvm.nvvm.match.any.sync.i(32|64)" {
  %lanes = call i32 @lanespec_cc_lanes_with(i32 %mask, i64 %value, i64 %value)
  ret i32 %lanes
}

define internal i32 @lanespec.shuffle.up(i32 %mask, i32 %value, i32 %step, i32 %bounds) "waits" "for"="llvm.nvvm.shfl.sync.up.[if]32" {
  %moved = call i32 @lanespec_cc_shuffle(i32 0, i32 %mask, i32 %value, i32 %step, i32 %bounds)
  ret i32 %moved
}

define internal i32 @lanespec.shuffle.up.ptx(i32 %value, i32 %step, i32 %bounds, i32 %mask) "waits" "for"="shfl.sync.up.b32" {
  %moved = call i32 @lanespec_cc_shuffle(i32 0, i32 %mask, i32 %value, i32 %step, i32 %bounds)
  ret i32 %moved
}

define internal i32 @lanespec.shuffle.down(i32 %mask, i32 %value, i32 %step, i32 %bounds) "waits" "for"="llvm.nvvm.shfl.sync.down.[if]32" {
  %moved = call i32 @lanespec_cc_shuffle(i32 1, i32 %mask, i32 %value, i32 %step, i32 %bounds)
  ret i32 %moved
}

define internal i32 @lanespec.shuffle.down.ptx(i32 %value, i32 %step, i32 %bounds, i32 %mask) "waits" "for"="shfl.sync.down.b32" {
  %moved = call i32 @lanespec_cc_shuffle(i32 1, i32 %mask, i32 %value, i32 %step, i32 %bounds)
  ret i32 %moved
}

define internal i32 @lanespec.shuffle.bfly(i32 %mask, i32 %value, i32 %step, i32 %bounds) "waits" "for"="llvm.nvvm.shfl.sync.bfly.[if]32" {
  %moved = call i32 @lanespec_cc_shuffle(i32 2, i32 %mask, i32 %value, i32 %step, i32 %bounds)
  ret i32 %moved
}

define internal i32 @lanespec.shuffle.bfly.ptx(i32 %value, i32 %step, i32 %bounds, i32 %mask) "waits" "for"="shfl.sync.bfly.b32" {
  %moved = call i32 @lanespec_cc_shuffle(i32 2, i32 %mask, i32 %value, i32 %step, i32 %bounds)
  ret i32 %moved
}

define internal i32 @lanespec.shuffle.idx(i32 %mask, i32 %value, i32 %step, i32 %bounds) "waits" "for"="llvm.nvvm.shfl.sync.idx.[if]32" {
  %moved = call i32 @lanespec_cc_shuffle(i32 3, i32 %mask, i32 %value, i32 %step, i32 %bounds)
  ret i32 %moved
}

define internal i32 @lanespec.shuffle.idx.ptx(i32 %value, i32 %step, i32 %bounds, i32 %mask) "waits" "for"="shfl.sync.idx.b32" {
  %moved = call i32 @lanespec_cc_shuffle(i32 3, i32 %mask, i32 %value, i32 %step, i32 %bounds)
  ret i32 %moved
}

define internal i32 @lanespec.reduce.add(i32 %value, i32 %mask) "waits" "for"="llvm.nvvm.redux.sync.add" {
  %all = call i32 @lanespec_cc_reduce(i32 0, i32 %value, i32 %mask)
  ret i32 %all
}

define internal i32 @lanespec.reduce.min(i32 %value, i32 %mask) "waits" "for"="llvm.nvvm.redux.sync.min" {
  %all = call i32 @lanespec_cc_reduce(i32 1, i32 %value, i32 %mask)
  ret i32 %all
}

define internal i32 @lanespec.reduce.max(i32 %value, i32 %mask) "waits" "for"="llvm.nvvm.redux.sync.max" {
  %all = call i32 @lanespec_cc_reduce(i32 2, i32 %value, i32 %mask)
  ret i32 %all
}

define internal i32 @lanespec.reduce.umin(i32 %value, i32 %mask) "waits" "for"="llvm.nvvm.redux.sync.umin" {
  %all = call i32 @lanespec_cc_reduce(i32 3, i32 %value, i32 %mask)
  ret i32 %all
}

define internal i32 @lanespec.reduce.umax(i32 %value, i32 %mask) "waits" "for"="llvm.nvvm.redux.sync.umax" {
  %all = call i32 @lanespec_cc_reduce(i32 4, i32 %value, i32 %mask)
  ret i32 %all
}

define internal i32 @lanespec.reduce.and(i32 %value, i32 %mask) "waits" "for"="llvm.nvvm.redux.sync.and" {
  %all = call i32 @lanespec_cc_reduce(i32 5, i32 %value, i32 %mask)
  ret i32 %all
}

define internal i32 @lanespec.reduce.or(i32 %value, i32 %mask) "waits" "for"="llvm.nvvm.redux.sync.or" {
  %all = call i32 @lanespec_cc_reduce(i32 6, i32 %value, i32 %mask)
  ret i32 %all
}

define internal i32 @lanespec.reduce.xor(i32 %value, i32 %mask) "waits" "for"="llvm.nvvm.redux.sync.xor" {
  %all = call i32 @lanespec_cc_reduce(i32 7, i32 %value, i32 %mask)
  ret i32 %all
}

; The PTX that surrounds copies and matrix loads: addresses, moves and predicates.

define internal i64 @lanespec.move(i64 %x) "for"="mov.([bsuf](16|32|64)|pred)|cvt.u32.u64|cvt.u64.u32|cvta(.to)?.global.u64" {
  ret i64 %x
}

define internal i64 @lanespec.add(i64 %a, i64 %b) "for"="add.[su](16|32|64)" {
  %sum = add i64 %a, %b
  ret i64 %sum
}

define internal i64 @lanespec.to.shared(i64 %address) "for"="cvta.to.shared(::cta)?.u64" {
  %base = ptrtoint ptr @lanespec.shared to i64
  %offset = sub i64 %address, %base
  ret i64 %offset
}

define internal ptr @lanespec.from.shared(ptr %shared) "for"="cvta.shared(::cta)?.u64" {
  ret ptr %shared
}

define internal i1 @lanespec.eq(i32 %a, i32 %b) "for"="setp.eq.[bsu]32" {
  %holds = icmp eq i32 %a, %b
  ret i1 %holds
}

define internal i1 @lanespec.ne(i32 %a, i32 %b) "for"="setp.ne.[bsu]32" {
  %holds = icmp ne i32 %a, %b
  ret i1 %holds
}

define internal i32 @lanespec.load.32(ptr %address) "for"="ld.global(.(nc|ca|cg|cs|L1::[a-z_]+|L2::[0-9]+B))*.[bsuf]32" {
  %value = load i32, ptr %address, align 1
  ret i32 %value
}

define internal void @lanespec.store.32(ptr %address, i32 %value) "for"="st.global(.(wb|cg|cs|wt))?.[bsuf]32" {
  store i32 %value, ptr %address, align 1
  ret void
}

define internal i32 @lanespec.load.shared.32(ptr %shared) "waits" "for"="ld.shared(::cta)?.[bsuf]32" {
  call void @lanespec_cc_converge()
  %value = load i32, ptr %shared, align 1
  ret i32 %value
}

define internal void @lanespec.store.shared.32(ptr %shared, i32 %value) "waits" "for"="st.shared(::cta)?.[bsuf]32" {
  call void @lanespec_cc_converge()
  store i32 %value, ptr %shared, align 1
  ret void
}

define internal i64 @lanespec.load.64(ptr %address) "for"="ld.global(.(nc|ca|cg|cs|L1::[a-z_]+|L2::[0-9]+B))*.(v2.[bsuf]32|[bsuf]64)" {
  %value = load i64, ptr %address, align 1
  ret i64 %value
}

define internal void @lanespec.store.64(ptr %address, i64 %value) "for"="st.global(.(wb|cg|cs|wt))?.(v2.[bsuf]32|[bsuf]64)" {
  store i64 %value, ptr %address, align 1
  ret void
}

define internal i64 @lanespec.load.shared.64(ptr %shared) "waits" "for"="ld.shared(::cta)?.(v2.[bsuf]32|[bsuf]64)" {
  call void @lanespec_cc_converge()
  %value = load i64, ptr %shared, align 1
  ret i64 %value
}

define internal void @lanespec.store.shared.64(ptr %shared, i64 %value) "waits" "for"="st.shared(::cta)?.(v2.[bsuf]32|[bsuf]64)" {
  call void @lanespec_cc_converge()
  store i64 %value, ptr %shared, align 1
  ret void
}

define internal i128 @lanespec.load.128(ptr %address) "for"="ld.global(.(nc|ca|cg|cs|L1::[a-z_]+|L2::[0-9]+B))*.(v4.[bsuf]32|v2.[bsuf]64)" {
  %value = load i128, ptr %address, align 1
  ret i128 %value
}

define internal void @lanespec.store.128(ptr %address, i128 %value) "for"="st.global(.(wb|cg|cs|wt))?.(v4.[bsuf]32|v2.[bsuf]64)" {
  store i128 %value, ptr %address, align 1
  ret void
}

define internal i128 @lanespec.load.shared.128(ptr %shared) "waits" "for"="ld.shared(::cta)?.(v4.[bsuf]32|v2.[bsuf]64)" {
  call void @lanespec_cc_converge()
  %value = load i128, ptr %shared, align 1
  ret i128 %value
}

define internal void @lanespec.store.shared.128(ptr %shared, i128 %value) "waits" "for"="st.shared(::cta)?.(v4.[bsuf]32|v2.[bsuf]64)" {
  call void @lanespec_cc_converge()
  store i128 %value, ptr %shared, align 1
  ret void
}
