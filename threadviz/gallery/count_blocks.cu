__global__ void store_block_index(int *count)
{
    count[0] = blockIdx.x;
}

__global__ void add_one(int *count)
{
    if (threadIdx.x == 0)
        count[0] += 1;
}

__global__ void add_one_atomically(int *count)
{
    if (threadIdx.x == 0)
        atomicAdd(&count[0], 1);
}
