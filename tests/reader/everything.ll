; One of nearly everything that the reader takes.
source_filename = "everything.cl"
target triple = "amdgcn-amd-amdhsa"

%outer = type { i8, %inner, [3 x i16] }
%inner = type <{ i8, float }>
$helper = comdat any

@lds = internal unnamed_addr addrspace(3) global [64 x float] undef, align 16
@dynamic = external addrspace(3) global [0 x i32]
@table = addrspace(4) constant { [2 x i32], ptr addrspace(4), half } { [2 x i32] [i32 1, i32 -2], ptr addrspace(4) getelementptr (i8, ptr addrspace(4) @text, i64 1), half 0xH3C00 }
@text = private addrspace(4) constant [4 x i8] c"a\22\FF\00", section ".rodata.str"
@other = alias float (float, ptr addrspace(5)), ptr @helper

define linkonce_odr hidden fastcc noundef float @helper(float inreg %x, ptr addrspace(5) byval(%outer) align 4 %p) #0 comdat {
  %field = getelementptr inbounds %outer, ptr addrspace(5) %p, i32 0, i32 1, i32 1
  %y = load volatile float, ptr addrspace(5) %field, align 1, !nontemporal !{i32 1}
  %q = fdiv arcp float %x, %y, !fpmath !1
  %n = fneg float %q
  ret float %n
}

define amdgpu_kernel void @main(ptr addrspace(1) noalias %out, i32 %n, <4 x i16> %v) #1 !reqd_work_group_size !0 {
entry:
  %stack = alloca %outer, align 4, addrspace(5)
  %many = alloca i32, i32 %n, addrspace(5)
  call void @llvm.lifetime.start.p5(ptr addrspace(5) %stack)
  %id = tail call range(i32 0, 64) i32 @llvm.amdgcn.workitem.id.x()
  %wide = zext nneg i32 %id to i64
  %at = getelementptr inbounds nuw [2 x i32], ptr addrspace(1) %out, i64 %wide, i64 1
  switch i32 %n, label %loop [ i32 1, label %done
                               i32 2, label %done ]
loop:
  %i = phi i32 [ %next, %loop ], [ 0, %entry ]
  %next = add nuw nsw i32 %i, 1
  %zeros = call i32 @llvm.ctlz.i32(i32 %next, i1 true)
  %old = atomicrmw umax ptr addrspace(1) %at, i32 %zeros syncscope("agent") acq_rel, !noalias.addrspace !2
  %more = icmp sgt i32 %n, %next
  br i1 %more, label %loop, label %done
done:
  %last = phi i32 [ 7, %entry ], [ %old, %loop ], [ 7, %entry ]
  fence syncscope("workgroup") release
  %pair = cmpxchg weak ptr addrspace(1) %at, i32 %last, i32 0 acquire monotonic
  %won = extractvalue { i32, i1 } %pair, 1
  %again = insertvalue { i32, i1 } %pair, i32 3, 0
  %mixed = shufflevector <4 x i16> %v, <4 x i16> splat (i16 9), <2 x i32> <i32 5, i32 poison>
  %lane = extractelement <2 x i16> %mixed, i32 0
  %put = insertelement <2 x i16> zeroinitializer, i16 %lane, i64 1
  %f = bitcast <2 x i16> %put to float
  %less = fcmp nnan ugt float %f, 1.000000e+00
  %pick = select i1 %less, float 0x36A0000000000000, float %f
  %r = call fastcc float @other(float inreg %pick, ptr addrspace(5) byval(%outer) align 4 %stack)
  %s = call i32 asm sideeffect "v_mov_b32 $0, $1", "=v,v"(i32 %id)
  %addresses = getelementptr float, ptr addrspace(3) @lds, <2 x i16> %mixed
  store atomic float %r, ptr addrspacecast (ptr addrspace(3) @lds to ptr) seq_cst, align 4
  ret void
}

declare i32 @llvm.ctlz.i32(i32, i1 immarg)
declare void @elsewhere(i32, ...)

attributes #0 = { nounwind memory(argmem: read) "denormal-fp-math-f32"="preserve-sign,preserve-sign" }
attributes #1 = { convergent "amdgpu-flat-work-group-size"="64,64" "amdgpu-no-queue-ptr" }

!llvm.module.flags = !{!3}
!opencl.ocl.version = !{!4}
!0 = !{i32 64, i32 1, i32 1}
!1 = !{float 2.500000e+00}
!2 = !{i32 5, i32 6}
!3 = !{i32 1, !"amdhsa_code_object_version", i32 500}
!4 = !{i32 2, i32 0}
