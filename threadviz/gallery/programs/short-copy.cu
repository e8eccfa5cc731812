// "Only a quarter of my threads ran."
#include <cstdio>
#include <cstdlib>

const int SIDE = 688;

__global__ void fill(int *c)
{
    int col = blockIdx.x * blockDim.x + threadIdx.x;
    int row = blockIdx.y * blockDim.y + threadIdx.y;
    c[col + row * SIDE] = 10;
}

int main()
{
    const int n = SIDE * SIDE;
    int *result = (int *)calloc(n, sizeof(int));
    int *c;
    cudaMalloc(&c, n * sizeof(int));

    fill<<<dim3(43, 43), dim3(16, 16)>>>(c);
    cudaMemcpy(result, c, n, cudaMemcpyDeviceToHost);

    int filled = 0;
    for (int i = 0; i < n; i++)
        if (result[i] == 10)
            filled++;
    printf("%d of %d elements are filled\n", filled, n);
    cudaFree(c);
    free(result);
}
