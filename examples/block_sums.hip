// Each block of 64 adds up the squares of its part of x.
template <typename T> __device__ static T square(T value) { return value * value; }

extern "C" __global__ void block_sums(float *sums, const float *x, unsigned n) {
    __shared__ float partial[64];
    unsigned item = threadIdx.x, i = blockIdx.x * blockDim.x + item;
    partial[item] = i < n ? square(x[i]) : 0;
    for (unsigned step = 32; step > 0; step /= 2) {
        __syncthreads();
        if (item < step) partial[item] += partial[item + step];
    }
    if (item == 0) sums[blockIdx.x] = partial[0];
}
