// Each workgroup of 64 adds up the squares of its part of x.
static float square(float value) { return value * value; }

kernel void block_sums(global float *sums, global const float *x, uint n) {
    local float partial[64];
    uint item = get_local_id(0), i = get_global_id(0);
    partial[item] = i < n ? square(x[i]) : 0;
    for (uint step = 32; step > 0; step /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (item < step) partial[item] += partial[item + step];
    }
    if (item == 0) sums[get_group_id(0)] = partial[0];
}
