; kernel void square(const device float* in [[buffer(0)]], device float* out [[buffer(1)]],
;                    uint i [[thread_position_in_grid]]) {
;   out[i] = in[i] * in[i];
; }
target triple = "air64_v26-apple-macosx14.0.0"

define void @square(ptr addrspace(1) %in, ptr addrspace(1) %out, i32 %i) {
  %from = getelementptr float, ptr addrspace(1) %in, i32 %i
  %to = getelementptr float, ptr addrspace(1) %out, i32 %i
  %x = load float, ptr addrspace(1) %from, align 4
  %y = fmul float %x, %x
  store float %y, ptr addrspace(1) %to, align 4
  ret void
}

!air.kernel = !{!0}
!0 = !{ptr @square, !1, !2}
!1 = !{}
!2 = !{!3, !4, !5}
!3 = !{i32 0, !"air.buffer", !"air.location_index", i32 0, i32 1, !"air.arg_type_size", i32 4, !"air.arg_type_align_size", i32 4, !"air.arg_type_name", !"float", !"air.arg_name", !"in"}
!4 = !{i32 1, !"air.buffer", !"air.location_index", i32 1, i32 1, !"air.arg_type_size", i32 4, !"air.arg_type_align_size", i32 4, !"air.arg_type_name", !"float", !"air.arg_name", !"out"}
!5 = !{i32 2, !"air.thread_position_in_grid", !"air.arg_type_name", !"uint", !"air.arg_name", !"i"}
