; Accepts a hit in the middle of a box if the table's buffer 3 says so for this primitive, and reports what it saw.
define <{ i1, float }> @box(<3 x float> %origin, float %max, i32 %primitive, i32 %offset, i32 %user,
                            ptr addrspace(1) %wanted, ptr addrspace(5) %payload) {
  %at = getelementptr i32, ptr addrspace(1) %wanted, i32 %primitive
  %flag = load i32, ptr addrspace(1) %at, align 4
  %accept = icmp ne i32 %flag, 0
  %z = extractelement <3 x float> %origin, i32 2
  %distance = fsub float 3.5, %z
  %hundreds = mul i32 %offset, 100
  %seen = add i32 %hundreds, %user
  store i32 %seen, ptr addrspace(5) %payload, align 4
  %1 = insertvalue <{ i1, float }> undef, i1 %accept, 0
  %2 = insertvalue <{ i1, float }> %1, float %distance, 1
  ret <{ i1, float }> %2
}

; Accepts the half of a triangle that is nearer its first corner, and reports the primitive's data.
define i1 @cutout(<2 x float> %weights, ptr addrspace(1) %data, ptr addrspace(5) %payload) {
  %word = load i32, ptr addrspace(1) %data, align 4
  store i32 %word, ptr addrspace(5) %payload, align 4
  %u = extractelement <2 x float> %weights, i32 0
  %accept = fcmp olt float %u, 0.5
  ret i1 %accept
}

; Rejects a triangle, and ends the search.
define <{ i1, i1 }> @stop(ptr addrspace(5) %payload) {
  %calls = load i32, ptr addrspace(5) %payload, align 4
  %more = add i32 %calls, 1
  store i32 %more, ptr addrspace(5) %payload, align 4
  ret <{ i1, i1 }> zeroinitializer
}

!air.intersection = !{!0, !20, !30}
!0 = !{ptr @box, !{!1, !2}, !{!3, !4, !5, !6, !7, !8, !9}, !"air.bounding_box", !"air.instancing"}
!1 = !{!"air.accept_intersection"}
!2 = !{!"air.distance"}
!3 = !{i32 0, !"air.origin"}
!4 = !{i32 1, !"air.max_distance"}
!5 = !{i32 2, !"air.primitive_id"}
!6 = !{i32 3, !"air.instance_intersection_function_table_offset"}
!7 = !{i32 4, !"air.user_instance_id"}
!8 = !{i32 5, !"air.buffer", !"air.location_index", i32 3, i32 1, !"air.read"}
!9 = !{i32 6, !"air.payload"}
!20 = !{ptr @cutout, !{!1}, !{!21, !22, !23}, !"air.triangle", !"air.instancing", !"air.triangle_data"}
!21 = !{i32 0, !"air.barycentric_coord"}
!22 = !{i32 1, !"air.primitive_data"}
!23 = !{i32 2, !"air.payload"}
!30 = !{ptr @stop, !{!1, !31}, !{!32}, !"air.triangle", !"air.instancing"}
!31 = !{!"air.continue_search"}
!32 = !{i32 0, !"air.payload"}
