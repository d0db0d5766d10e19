; Most of what a module can hold, with typed pointers. The other tour files are made from this one:
;   llvm-as-14 tour.ll -o tour-14.bc; llvm-as-22 tour.ll -o tour-22.bc; llvm-dis-22 < tour-22.bc > tour-22.ll
source_filename = "tour.metal"
target datalayout = "e-p:64:64:64-i1:8:8-i8:8:8-i16:16:16-i32:32:32-i64:64:64-f32:32:32-f64:64:64-v16:16:16-v24:32:32-v32:32:32-v48:64:64-v64:64:64-v96:128:128-v128:128:128-n8:16:32"
target triple = "air64-apple-macosx14.0.0"

%struct.Row = type { i8, <3 x float>, [3 x i16] }
%"struct.a pair" = type <{ i8, i32 }>

@_Z5twice.MTL_FC_INIT_3_b = internal addrspace(2) externally_initialized constant i8 undef, section "air.fc_initializer", align 1
@factor = internal addrspace(2) global i32 undef, align 4
@primes = internal addrspace(2) constant [4 x i32] [i32 2, i32 3, i32 5, i32 7], align 4
@letters = private addrspace(2) constant [4 x i8] c"a\5C\22\00", align 1
@third = internal addrspace(2) constant { half, i32 addrspace(2)* } { half 0xH3C00, i32 addrspace(2)* getelementptr inbounds ([4 x i32], [4 x i32] addrspace(2)* @primes, i64 0, i64 2) }, align 8
@tile = internal addrspace(3) global [4 x i32] undef, align 4
@llvm.global_ctors = appending global [1 x { i32, void ()*, i8* }] [{ i32, void ()*, i8* } { i32 65535, void ()* @derive, i8* null }]

define internal void @derive() section "air.static_init" {
  %1 = load i8, i8 addrspace(2)* @_Z5twice.MTL_FC_INIT_3_b, align 1
  %2 = zext i8 %1 to i32
  %3 = add nuw nsw i32 %2, 1
  store i32 %3, i32 addrspace(2)* @factor, align 4
  ret void
}

; It changes its own copy, which the caller must not see.
define internal fastcc i32 @bump(%"struct.a pair"* byval(%"struct.a pair") align 1 %pair) {
  %at = getelementptr %"struct.a pair", %"struct.a pair"* %pair, i64 0, i32 1
  %old = load i32, i32* %at, align 1
  %new = add i32 %old, 100
  store i32 %new, i32* %at, align 1
  ret i32 %new
}

define internal void @unused() {
  call void @missing()
  ret void
}

define void @tour(i32 addrspace(1)* nocapture "air-buffer-no-alias" %out, %struct.Row addrspace(2)* %rows, <2 x i16> %place) #0 !dbg !22 {
entry:
  %pair = alloca %"struct.a pair", align 4
  %short = extractelement <2 x i16> %place, i64 0
  %i = zext i16 %short to i32, !dbg !25
  call void @llvm.dbg.value(metadata i32 %i, metadata !26, metadata !DIExpression()), !dbg !25
  br label %loop

; This block comes before the one that defines what it uses.
after:
  %scale = load i32, i32 addrspace(2)* @factor, align 4
  %scaled = mul i32 %next, %scale
  switch i32 %i, label %join [
    i32 1, label %odd
    i32 3, label %odd
    i32 2, label %join
  ]

loop:
  %k = phi i64 [ 0, %entry ], [ %k1, %loop ]
  %sum = phi i32 [ 0, %entry ], [ %next, %loop ]
  %prime.at = getelementptr inbounds [4 x i32], [4 x i32] addrspace(2)* @primes, i64 0, i64 %k
  %prime = load i32, i32 addrspace(2)* %prime.at, align 4
  %next = add i32 %sum, %prime
  %k1 = add i64 %k, 1
  %more = icmp ugt i64 4, %k1
  br i1 %more, label %loop, label %after, !llvm.loop !12

odd:
  %vector.at = getelementptr %struct.Row, %struct.Row addrspace(2)* %rows, i32 1, i32 1
  %wide.at = bitcast <3 x float> addrspace(2)* %vector.at to <4 x float> addrspace(2)*
  %wide = load <4 x float>, <4 x float> addrspace(2)* %wide.at, align 16
  %mixed = shufflevector <4 x float> %wide, <4 x float> <float 1.0, float 0x3FE0000000000000, float undef, float 2.5e+01>, <3 x i32> <i32 2, i32 5, i32 undef>
  %two = shufflevector <3 x float> %mixed, <3 x float> poison, <2 x i32> <i32 0, i32 1>
  %dot = tail call fast float @air.dot.v2f32(<2 x float> %two, <2 x float> <float 4.0, float 4.0>) #1
  %negated = fneg nsz float %dot
  %whole = call i32 @air.convert.s.i32.f.f32(float %negated)
  br label %join

nowhere:
  %itself = add i32 %itself, 1
  br label %join

join:
  %extra = phi i32 [ %whole, %odd ], [ 0, %after ], [ 0, %after ], [ %itself, %nowhere ]
  %bytes = getelementptr %"struct.a pair", %"struct.a pair"* %pair, i64 0, i32 0
  call void @llvm.lifetime.start.p0i8(i64 5, i8* %bytes)
  call void @llvm.memset.p0i8.i64(i8* align 4 %bytes, i8 0, i64 5, i1 false)
  %bumped = call fastcc i32 @bump(%"struct.a pair"* byval(%"struct.a pair") align 1 %pair)
  %copy = load %"struct.a pair", %"struct.a pair"* %pair, align 4
  %kept = extractvalue %"struct.a pair" %copy, 1
  %nest = insertvalue { i32, [2 x i32] } { i32 9, [2 x i32] [i32 1, i32 2] }, i32 %kept, 1, 0
  %zero = extractvalue { i32, [2 x i32] } %nest, 1, 0
  %five.at = load i32 addrspace(2)*, i32 addrspace(2)* addrspace(2)* getelementptr ({ half, i32 addrspace(2)* }, { half, i32 addrspace(2)* } addrspace(2)* @third, i64 0, i32 1), align 8
  %five = load i32, i32 addrspace(2)* %five.at, align 4
  %letter.at = getelementptr [4 x i8], [4 x i8] addrspace(2)* @letters, i64 0, i32 %i
  %letter = load i8, i8 addrspace(2)* %letter.at, align 1
  %code = sext i8 %letter to i32
  %mine = getelementptr [4 x i32], [4 x i32] addrspace(3)* @tile, i64 0, i32 %i
  store volatile i32 %code, i32 addrspace(3)* %mine, align 4
  call void @air.wg.barrier(i32 2, i32 1)
  %j = xor i32 %i, 1
  %theirs = getelementptr [4 x i32], [4 x i32] addrspace(3)* @tile, i64 0, i32 %j
  %swapped = load i32, i32 addrspace(3)* %theirs, align 4
  %frozen = freeze i32 %swapped
  %a = add i32 %scaled, %extra
  %b = add i32 %a, %bumped
  %c = add i32 %b, %zero
  %long = zext i32 %five to i96
  %lifted = mul i96 %long, 36893488147419103233
  %lowered = lshr i96 %lifted, 65
  %again = trunc i96 %lowered to i32
  %d = add i32 %c, %again
  %thousands = mul i32 %frozen, 1000
  %total = add i32 %d, %thousands
  %to = getelementptr inbounds i32, i32 addrspace(1)* %out, i32 %i
  store i32 %total, i32 addrspace(1)* %to, align 4, !dbg !27
  %counter = getelementptr inbounds i32, i32 addrspace(1)* %out, i64 4
  %before = atomicrmw add i32 addrspace(1)* %counter, i32 1 acq_rel, align 4
  %flag = getelementptr inbounds i32, i32 addrspace(1)* %out, i64 5
  %outcome = cmpxchg i32 addrspace(1)* %flag, i32 0, i32 7 monotonic monotonic, align 4
  %won = extractvalue { i32, i1 } %outcome, 1
  %prize = select i1 %won, i32 10, i32 0
  %ignored = call i32 @air.atomic.global.add.u.i32(i32 addrspace(1)* nocapture %counter, i32 %prize, i32 0, i32 2, i1 true)
  ret void
}

declare void @missing()
declare float @air.dot.v2f32(<2 x float>, <2 x float>) #1
declare i32 @air.convert.s.i32.f.f32(float)
declare void @air.wg.barrier(i32, i32)
declare i32 @air.atomic.global.add.u.i32(i32 addrspace(1)* nocapture, i32, i32, i32, i1)
declare void @llvm.lifetime.start.p0i8(i64 immarg, i8* nocapture)
declare void @llvm.memset.p0i8.i64(i8* nocapture writeonly, i8, i64, i1 immarg)
declare void @llvm.dbg.value(metadata, metadata, metadata)

attributes #0 = { convergent nounwind "no-builtins" "frame-pointer"="all" }
attributes #1 = { nounwind readnone }

!air.kernel = !{!0}
!air.function_constants = !{!11}
!llvm.module.flags = !{!28}
!llvm.dbg.cu = !{!20}

!0 = !{void (i32 addrspace(1)*, %struct.Row addrspace(2)*, <2 x i16>)* @tour, !1, !2, !7}
!1 = !{}
!2 = !{!3, !4, !6}
!3 = !{i32 0, !"air.buffer", !"air.location_index", i32 0, i32 1, !"air.read_write", !"air.arg_type_size", i32 4, !"air.arg_type_align_size", i32 4, !"air.arg_type_name", !"int", !"air.arg_name", !"out"}
!4 = !{i32 1, !"air.buffer", !"air.location_index", i32 1, i32 1, !"air.read", !"air.struct_type_info", !5, !"air.arg_type_size", i32 48, !"air.arg_type_align_size", i32 16, !"air.arg_type_name", !"Row", !"air.arg_name", !"rows"}
!5 = !{i32 0, i32 1, i32 0, !"char", !"tag", i32 16, i32 16, i32 0, !"float3", !"vector", i32 32, i32 2, i32 3, !"short", !"shorts"}
!6 = !{i32 2, !"air.thread_position_in_grid", !"air.arg_type_name", !"ushort2", !"air.arg_name", !"place"}
!7 = !{!"air.max_work_group_size", i32 64}
!11 = !{i8 addrspace(2)* @_Z5twice.MTL_FC_INIT_3_b, !"bool", !"twice", i32 3, i1 true}
!12 = distinct !{!12, !13}
!13 = !{!"llvm.loop.unroll.full"}
!20 = distinct !DICompileUnit(language: DW_LANG_C_plus_plus, file: !21, emissionKind: FullDebug)
!21 = !DIFile(filename: "tour.metal", directory: "shaders")
!22 = distinct !DISubprogram(name: "tour", scope: !21, file: !21, line: 10, type: !23, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !20)
!23 = !DISubroutineType(types: !1)
!24 = distinct !DILexicalBlock(scope: !22, file: !21, line: 30, column: 3)
!25 = !DILocation(line: 11, column: 12, scope: !22)
!26 = !DILocalVariable(name: "i", scope: !22, file: !21, line: 11)
!27 = !DILocation(line: 31, column: 5, scope: !24)
!28 = !{i32 2, !"Debug Info Version", i32 3}
