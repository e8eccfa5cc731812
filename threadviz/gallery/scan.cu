#define TILE 16

__global__ void scan(int *out, const int *values)
{
    __shared__ int sums[TILE];
    int t = threadIdx.x;
    sums[t] = values[t];
    for (int step = 1; step < TILE; step *= 2) {
        __syncthreads();
        if (t >= step)
            sums[t] += sums[t - step];
    }
    out[t] = sums[t];
}

__global__ void scan_read_then_write(int *out, const int *values)
{
    __shared__ int sums[TILE];
    int t = threadIdx.x;
    sums[t] = values[t];
    for (int step = 1; step < TILE; step *= 2) {
        __syncthreads();
        int earlier = t >= step ? sums[t - step] : 0;
        __syncthreads();
        sums[t] += earlier;
    }
    out[t] = sums[t];
}
