// "Not all my blocks ran."
#include <cstdio>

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
        atomicAdd(count, 1);
}

void print_and_reset(int *count)
{
    int total;
    cudaMemcpy(&total, count, sizeof(int), cudaMemcpyDeviceToHost);
    printf("count = %d\n", total);
    cudaMemset(count, 0, sizeof(int));
}

int main()
{
    int *count;
    cudaMalloc(&count, sizeof(int));

    store_block_index<<<16, 32>>>(count);
    print_and_reset(count);
    add_one<<<16, 32>>>(count);
    print_and_reset(count);
    add_one_atomically<<<16, 32>>>(count);
    print_and_reset(count);
    cudaFree(count);
}
