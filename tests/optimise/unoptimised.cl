typedef struct { uint weights[4]; global const uint *row; } Filter;

static Filter make_filter(global const uint *row) {
  Filter filter = {{1, 3, 5, 7}, row};
  return filter;
}

static uint apply(Filter filter, int start) {
  uint sum = 0;
  for (int tap = 0; tap < 4; tap++)
    sum += filter.weights[tap] * filter.row[start + tap];
  return sum > 100 && sum < 1000 ? 100 : sum;
}

kernel void f(global const uint *restrict in, global uint *restrict out) {
  int id = __builtin_amdgcn_workitem_id_x();
  Filter filter = make_filter(in + 8 * id);
  for (int k = 0; k < 4; k++)
    out[4 * id + k] = apply(filter, k);
}
