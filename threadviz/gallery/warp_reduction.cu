__global__ void sum_in_lockstep(int *total, const int *values, int n)
{
    __shared__ int partial[32];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int lane = threadIdx.x % warpSize;
    partial[lane] = i < n ? values[i] : 0;
    for (int step = 16; step > 0; step /= 2)
        if (lane < step)
            partial[lane] += partial[lane + step];
    if (lane == 0)
        atomicAdd(&total[0], partial[0]);
}

__global__ void sum_by_shuffle(int *total, const int *values, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int partial = i < n ? values[i] : 0;
    for (int step = 16; step > 0; step /= 2)
        partial += __shfl_down_sync(0xffffffff, partial, step);
    if (threadIdx.x % warpSize == 0)
        atomicAdd(&total[0], partial);
}
