; struct Corner { float4 position [[position]]; float4 color [[user(color)]]; };
; constant float4 positions[] = {{0, 0.75, 0, 1}, {0.75, -0.75, 0, 1}, {-0.75, -0.75, 0, 1}};
; constant float4 colors[] = {{1, 0, 0, 1}, {0, 1, 0, 1}, {0, 0, 1, 1}};
;
; vertex Corner corner(uint i [[vertex_id]]) { return {positions[i], colors[i]}; }
; fragment float4 shade(Corner in [[stage_in]]) { return in.color; }
target datalayout = "e-p:64:64:64-i1:8:8-i8:8:8-i16:16:16-i32:32:32-i64:64:64-f32:32:32-f64:64:64-v16:16:16-v24:32:32-v32:32:32-v48:64:64-v64:64:64-v96:128:128-v128:128:128-v192:256:256-v256:256:256-v512:512:512-v1024:1024:1024-n8:16:32"
target triple = "air64_v26-apple-macosx14.0.0"

@positions = internal addrspace(2) constant [3 x <4 x float>] [
  <4 x float> <float 0.0, float 0.75, float 0.0, float 1.0>,
  <4 x float> <float 0.75, float -0.75, float 0.0, float 1.0>,
  <4 x float> <float -0.75, float -0.75, float 0.0, float 1.0>], align 16
@colors = internal addrspace(2) constant [3 x <4 x float>] [
  <4 x float> <float 1.0, float 0.0, float 0.0, float 1.0>,
  <4 x float> <float 0.0, float 1.0, float 0.0, float 1.0>,
  <4 x float> <float 0.0, float 0.0, float 1.0, float 1.0>], align 16

define <{ <4 x float>, <4 x float> }> @corner(i32 %i) {
  %index = zext i32 %i to i64
  %position.at = getelementptr inbounds [3 x <4 x float>], ptr addrspace(2) @positions, i64 0, i64 %index
  %color.at = getelementptr inbounds [3 x <4 x float>], ptr addrspace(2) @colors, i64 0, i64 %index
  %position = load <4 x float>, ptr addrspace(2) %position.at, align 16
  %color = load <4 x float>, ptr addrspace(2) %color.at, align 16
  %half = insertvalue <{ <4 x float>, <4 x float> }> undef, <4 x float> %position, 0
  %corner = insertvalue <{ <4 x float>, <4 x float> }> %half, <4 x float> %color, 1
  ret <{ <4 x float>, <4 x float> }> %corner
}

define <4 x float> @shade(<4 x float> %color) {
  ret <4 x float> %color
}

!air.version = !{!0}
!air.vertex = !{!1}
!air.fragment = !{!7}

!0 = !{i32 2, i32 6, i32 0}
!1 = !{ptr @corner, !2, !5}
!2 = !{!3, !4}
!3 = !{!"air.position", !"air.arg_type_name", !"float4", !"air.arg_name", !"position"}
!4 = !{!"air.vertex_output", !"user(color)", !"air.arg_type_name", !"float4", !"air.arg_name", !"color"}
!5 = !{!6}
!6 = !{i32 0, !"air.vertex_id", !"air.arg_type_name", !"uint", !"air.arg_name", !"i"}
!7 = !{ptr @shade, !8, !10}
!8 = !{!9}
!9 = !{!"air.render_target", i32 0, i32 0, !"air.arg_type_name", !"float4"}
!10 = !{!11}
!11 = !{i32 0, !"air.fragment_input", !"user(color)", !"air.center", !"air.perspective", !"air.arg_type_name", !"float4", !"air.arg_name", !"color"}
