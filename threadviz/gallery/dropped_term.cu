#define TILE 12

__global__ void sum_by_halving(int *sums, const int *values, int n)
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

__global__ void sum_by_halving_up(int *sums, const int *values, int n)
{
    __shared__ int partial[TILE];
    int t = threadIdx.x;
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    partial[t] = i < n ? values[i] : 0;
    __syncthreads();
    for (int left = TILE; left > 1; left = (left + 1) / 2) {
        int step = (left + 1) / 2;
        if (t + step < left)
            partial[t] += partial[t + step];
        __syncthreads();
    }
    if (t == 0)
        sums[blockIdx.x] = partial[0];
}
