; out[i] = in[i] * gain * weights.scale, plus bias[i] if has_bias; each value passes through threadgroup memory.
source_filename = "blend.metal"
target datalayout = "e-p:64:64:64-i64:64:64-v128:128:128-n8:16:32"
target triple = "air64_v26-apple-macosx14.0.0"

@_Z8has_bias.MTL_FC_INIT_0_b = internal addrspace(2) externally_initialized constant i8 undef, section "air.fc_initializer", align 1
@_Z4gain.MTL_FC_INIT_7_f = internal addrspace(2) externally_initialized constant float undef, section "air.fc_initializer", align 4

define void @blend(ptr addrspace(1) %in, ptr addrspace(1) %out, ptr addrspace(1) %bias, ptr addrspace(2) %weights, ptr addrspace(3) %stage, i32 %i, i32 %local) {
entry:
  %from = getelementptr float, ptr addrspace(1) %in, i32 %i
  %x = load float, ptr addrspace(1) %from, align 4
  %slot = getelementptr float, ptr addrspace(3) %stage, i32 %local
  store volatile float %x, ptr addrspace(3) %slot, align 4
  %staged = load volatile float, ptr addrspace(3) %slot, align 4
  %gain = load float, ptr addrspace(2) @_Z4gain.MTL_FC_INIT_7_f, align 4
  %field = getelementptr i8, ptr addrspace(2) %weights, i32 4
  %scale = load float, ptr addrspace(2) %field, align 4
  %gained = fmul float %staged, %gain
  %scaled = fmul float %gained, %scale
  %flag = load i8, ptr addrspace(2) @_Z8has_bias.MTL_FC_INIT_0_b, align 1
  %has_bias = icmp ne i8 %flag, 0
  br i1 %has_bias, label %add, label %done
add:
  %at = getelementptr float, ptr addrspace(1) %bias, i32 %i
  %b = load float, ptr addrspace(1) %at, align 4
  %sum = fadd float %scaled, %b
  br label %done
done:
  %y = phi float [ %scaled, %entry ], [ %sum, %add ]
  %to = getelementptr float, ptr addrspace(1) %out, i32 %i
  store float %y, ptr addrspace(1) %to, align 4
  ret void
}

!air.version = !{!0}
!air.kernel = !{!1}
!air.function_constants = !{!12, !13}
!0 = !{i32 2, i32 6, i32 0}
!1 = !{ptr @blend, !2, !3}
!2 = !{}
!3 = !{!4, !5, !6, !7, !9, !10, !11}
!4 = !{i32 0, !"air.buffer", !"air.location_index", i32 0, i32 1, !"air.read", !"air.address_space", i32 1, !"air.arg_type_size", i32 4, !"air.arg_type_align_size", i32 4, !"air.arg_type_name", !"float", !"air.arg_name", !"in"}
!5 = !{i32 1, !"air.buffer", !"air.location_index", i32 1, i32 1, !"air.read_write", !"air.address_space", i32 1, !"air.arg_type_size", i32 4, !"air.arg_type_align_size", i32 4, !"air.arg_type_name", !"float", !"air.arg_name", !"out"}
!6 = !{i32 2, !"air.buffer", !"air.location_index", i32 2, i32 1, !"air.read", !"air.address_space", i32 1, !"air.arg_type_size", i32 4, !"air.arg_type_align_size", i32 4, !"air.arg_type_name", !"float", !"air.arg_name", !"bias"}
!7 = !{i32 3, !"air.buffer", !"air.buffer_size", i32 20, !"air.location_index", i32 3, i32 1, !"air.read", !"air.address_space", i32 2, !"air.struct_type_info", !8, !"air.arg_type_size", i32 20, !"air.arg_type_align_size", i32 4, !"air.arg_type_name", !"Weights", !"air.arg_name", !"weights"}
!8 = !{i32 0, i32 4, i32 0, !"uint", !"count", i32 4, i32 4, i32 0, !"float", !"scale", i32 8, i32 4, i32 3, !"float", !"spare"}
!9 = !{i32 4, !"air.buffer", !"air.location_index", i32 0, i32 1, !"air.read_write", !"air.address_space", i32 3, !"air.arg_type_size", i32 4, !"air.arg_type_align_size", i32 4, !"air.arg_type_name", !"float", !"air.arg_name", !"stage"}
!10 = !{i32 5, !"air.thread_position_in_grid", !"air.arg_type_name", !"uint", !"air.arg_name", !"i"}
!11 = !{i32 6, !"air.thread_index_in_threadgroup", !"air.arg_type_name", !"uint", !"air.arg_name", !"local"}
!12 = !{ptr addrspace(2) @_Z8has_bias.MTL_FC_INIT_0_b, !"bool", !"has_bias", i32 0, i1 true}
!13 = !{ptr addrspace(2) @_Z4gain.MTL_FC_INIT_7_f, !"float", !"gain", i32 7, i1 true}
