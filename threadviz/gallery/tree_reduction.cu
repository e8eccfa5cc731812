#define TILE 16

__global__ void block_sums(int *sums, const int *values, int n)
{
    __shared__ int partial[TILE];
    int t = threadIdx.x;
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    partial[t] = i < n ? values[i] : 0;
    __syncthreads();
    for (int step = TILE / 2; step > 0; step /= 2) {
        if (t < step)
            partial[t] += partial[t + step];
    }
    if (t == 0)
        sums[blockIdx.x] = partial[0];
}

__global__ void block_sums_in_step(int *sums, const int *values, int n)
{
    __shared__ int partial[TILE];
    int t = threadIdx.x;
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    partial[t] = i < n ? values[i] : 0;
    __syncthreads();
    for (int step = TILE / 2; step > 0; step /= 2) {
        if (t < step)
            partial[t] += partial[t + step];
        __syncthreads();
    }
    if (t == 0)
        sums[blockIdx.x] = partial[0];
}
