; Intrinsics that the parser expands into loops, branches and accesses by lane. One simdgroup copies two rows of `in`
; into a cleared 8×8 tile, squares the tile, and stores that transposed.
target triple = "air64_v27-apple-macosx15.0.0"

@tile = internal addrspace(3) global [64 x float] undef, align 4

define void @lanes(ptr addrspace(1) %in, ptr addrspace(1) %out, i32 %lane) {
  %events = alloca ptr
  %event = call ptr @air.simdgroup_async_copy_2d.p3i8.p1i8(i64 4, i64 4, ptr addrspace(3) @tile, i64 8, i64 1, <2 x i64> splat (i64 8), ptr addrspace(1) %in, i64 3, i64 1, <2 x i64> <i64 3, i64 2>, <2 x i64> zeroinitializer, i32 0)
  store ptr %event, ptr %events
  call void @air.wait_simdgroup_events(i32 1, ptr %events)
  %a = call <64 x float> @air.simdgroup_matrix_8x8_load.v64f32.p3f32(ptr addrspace(3) @tile, i64 8, <2 x i64> zeroinitializer, i1 false)
  %one = call <64 x float> @air.simdgroup_matrix_8x8_init_diag.v64f32.f32(float 1.0)
  %c = call <64 x float> @air.simdgroup_matrix_8x8_multiply_accumulate.v64f32.v64f32.v64f32.v64f32(<64 x float> %a, <64 x float> %a, <64 x float> %one)
  call void @air.simdgroup_matrix_8x8_store.v64f32.p1f32(<64 x float> %c, ptr addrspace(1) %out, i64 8, <2 x i64> zeroinitializer, i1 true)

  ; Lane n then adds up the elements of `in` from n to n + 3, as far as there are any.
  %mask = call i16 @llvm.agx3.edgecheck(i32 %lane, i32 0, i32 6)
  %from = getelementptr float, ptr addrspace(1) %in, i32 %lane
  %four = call <4 x float> @llvm.agx3.load.with.emask.global.v4f32(ptr addrspace(1) %from, i16 %mask, i16 15, i16 4)
  %sum = call float @llvm.vector.reduce.fadd.v4f32(float 0.0, <4 x float> %four)
  %moved = call float @air.simd_shuffle_rotate_up.f32(float %sum, i16 1)
  %to = getelementptr [64 x float], ptr addrspace(1) %out, i64 1, i32 %lane
  store float %moved, ptr addrspace(1) %to
  ret void
}

declare ptr @air.simdgroup_async_copy_2d.p3i8.p1i8(i64, i64, ptr addrspace(3), i64, i64, <2 x i64>, ptr addrspace(1), i64, i64, <2 x i64>, <2 x i64>, i32)
declare void @air.wait_simdgroup_events(i32, ptr)
declare <64 x float> @air.simdgroup_matrix_8x8_load.v64f32.p3f32(ptr addrspace(3), i64, <2 x i64>, i1)
declare <64 x float> @air.simdgroup_matrix_8x8_init_diag.v64f32.f32(float)
declare <64 x float> @air.simdgroup_matrix_8x8_multiply_accumulate.v64f32.v64f32.v64f32.v64f32(<64 x float>, <64 x float>, <64 x float>)
declare void @air.simdgroup_matrix_8x8_store.v64f32.p1f32(<64 x float>, ptr addrspace(1), i64, <2 x i64>, i1)
declare i16 @llvm.agx3.edgecheck(i32, i32, i32)
declare <4 x float> @llvm.agx3.load.with.emask.global.v4f32(ptr addrspace(1), i16, i16, i16)
declare float @llvm.vector.reduce.fadd.v4f32(float, <4 x float>)
declare float @air.simd_shuffle_rotate_up.f32(float, i16)

!air.kernel = !{!0}
!0 = !{ptr @lanes, !{}, !{!1, !2, !3}}
!1 = !{i32 0, !"air.buffer", !"air.location_index", i32 0, i32 1, !"air.arg_name", !"in"}
!2 = !{i32 1, !"air.buffer", !"air.location_index", i32 1, i32 1, !"air.arg_name", !"out"}
!3 = !{i32 2, !"air.thread_index_in_simdgroup"}
