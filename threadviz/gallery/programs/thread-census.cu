// "How many threads were launched?"
#include <cstdio>

__global__ void census(int *count)
{
    atomicAdd(count, 1);
}

int main()
{
    int total = 0, *count;
    cudaMalloc(&count, sizeof(int));
    cudaMemset(count, 0, sizeof(int));

    census<<<2000, 512>>>(count);
    cudaMemcpy(&total, count, sizeof(int), cudaMemcpyDeviceToHost);

    printf("%d threads ran\n", total);
    cudaFree(count);
}
