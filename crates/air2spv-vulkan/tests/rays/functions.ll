%pair = type { i32, <2 x float> }

@steps = internal addrspace(2) constant [2 x i32] [i32 100, i32 200]
@_Z6factor.MTL_FC_INIT_4_i = internal addrspace(2) externally_initialized constant i32 undef, section "air.fc_initializer"

define i32 @scaled(i32 %x, ptr %calls) {
  store i32 1, ptr %calls, align 4
  %factor = load i32, ptr addrspace(2) @_Z6factor.MTL_FC_INIT_4_i, align 4
  %y = mul i32 %x, %factor
  ret i32 %y
}

; Calls another linked function by its name.
define i32 @stepped(i32 %x, ptr %calls) {
  store i32 2, ptr %calls, align 4
  %odd = and i32 %x, 1
  %at = getelementptr [2 x i32], ptr addrspace(2) @steps, i32 0, i32 %odd
  %step = load i32, ptr addrspace(2) %at, align 4
  %both = call %pair @split.MTL_VISIBLE_FN_REF(i16 3, <2 x float> zeroinitializer)
  %next = extractvalue %pair %both, 0
  %y = add i32 %step, %next
  ret i32 %y
}

define %pair @split(i16 %n, <2 x float> %v) {
  %wide = zext i16 %n to i32
  %next = add i32 %wide, 1
  %twice = fadd <2 x float> %v, %v
  %1 = insertvalue %pair undef, i32 %next, 0
  %2 = insertvalue %pair %1, <2 x float> %twice, 1
  ret %pair %2
}

declare %pair @split.MTL_VISIBLE_FN_REF(i16, <2 x float>)

!air.visible = !{!0, !1, !2}
!0 = !{ptr @scaled, !{}, !{}}
!1 = !{ptr @stepped, !{}, !{}}
!2 = !{ptr @split, !{}, !{!3, !4}}
!3 = !{i32 0, !"air.visible_input", !"air.arg_type_name", !"ushort", !"air.arg_name", !"n"}
!4 = !{i32 1, !"air.visible_input", !"air.arg_type_name", !"float2", !"air.arg_name", !"v"}
