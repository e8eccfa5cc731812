// "It looked right for 5 x 4, and is wrong for 17 x 7."
#include <cstdio>

const int ROWS = 17, COLS = 7;

__global__ void fill(int *m, int cols)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    int at = x + y * cols;
    m[at] = at < cols ? -2 * x : at % cols == 0 ? -2 * y : 0;
}

int main()
{
    int table[ROWS * COLS], *m;
    cudaMalloc(&m, sizeof(table));

    dim3 block(16, 16);
    dim3 grid((COLS + 15) / 16, (ROWS + 15) / 16);
    fill<<<grid, block>>>(m, COLS);
    cudaMemcpy(table, m, sizeof(table), cudaMemcpyDeviceToHost);

    printf("first column:");
    for (int y = 0; y < ROWS; y++)
        printf(" %d", table[y * COLS]);
    printf("\n");
    cudaFree(m);
}
