// Work-item functions and barriers from clang's builtins, for OpenCL C and HIP on a machine without ROCm.
#define XYZ(name) __builtin_amdgcn_##name##_x(), __builtin_amdgcn_##name##_y(), __builtin_amdgcn_##name##_z()
#define WORKGROUP_BARRIER()                                \
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup"); \
    __builtin_amdgcn_s_barrier();                          \
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup")

#ifdef __HIP__
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __shared__ __attribute__((shared))
struct dim3 { unsigned x, y, z; };
#define threadIdx (dim3{XYZ(workitem_id)})
#define blockIdx (dim3{XYZ(workgroup_id)})
#define blockDim (dim3{XYZ(workgroup_size)})
__device__ static void __syncthreads() { WORKGROUP_BARRIER(); }
#else
#define BUILTIN static __attribute__((overloadable))
BUILTIN size_t get_local_id(uint axis) { return (uint[]){XYZ(workitem_id)}[axis]; }
BUILTIN size_t get_group_id(uint axis) { return (uint[]){XYZ(workgroup_id)}[axis]; }
BUILTIN size_t get_local_size(uint axis) { return (uint[]){XYZ(workgroup_size)}[axis]; }
BUILTIN size_t get_global_id(uint axis) { return get_group_id(axis) * get_local_size(axis) + get_local_id(axis); }
BUILTIN void barrier(cl_mem_fence_flags flags) { WORKGROUP_BARRIER(); }
#endif
