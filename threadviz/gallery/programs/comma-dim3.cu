// "threadIdx.y does nothing."
#include <cstdio>

__global__ void number_rows(int *out)
{
    out[threadIdx.y] = 100 + threadIdx.y;
}

int main()
{
    int result[10], *out;
    cudaMalloc(&out, sizeof(result));
    cudaMemset(out, 0, sizeof(result));

    dim3 block = (1, 10, 1);
    number_rows<<<1, block>>>(out);
    cudaMemcpy(result, out, sizeof(result), cudaMemcpyDeviceToHost);

    for (int y = 0; y < 10; y++)
        printf("%d ", result[y]);
    printf("\n");
    cudaFree(out);
}
