#define TILE 4

__global__ void matmul(float *c, const float *a, const float *b, int n)
{
    __shared__ float a_tile[TILE][TILE];
    __shared__ float b_tile[TILE][TILE];
    int tx = threadIdx.x, ty = threadIdx.y;
    int x = blockIdx.x * blockDim.x + tx;
    int y = blockIdx.y * blockDim.y + ty;
    float total = 0;
    for (int start = 0; start < n; start += TILE) {
        a_tile[ty][tx] = y < n && start + tx < n ? a[y * n + start + tx] : 0;
        b_tile[ty][tx] = x < n && start + ty < n ? b[(start + ty) * n + x] : 0;
        __syncthreads();
        for (int k = 0; k < TILE; k++)
            total += a_tile[ty][k] * b_tile[k][tx];
    }
    if (x < n && y < n)
        c[y * n + x] = total;
}

__global__ void matmul_two_barriers(float *c, const float *a, const float *b, int n)
{
    __shared__ float a_tile[TILE][TILE];
    __shared__ float b_tile[TILE][TILE];
    int tx = threadIdx.x, ty = threadIdx.y;
    int x = blockIdx.x * blockDim.x + tx;
    int y = blockIdx.y * blockDim.y + ty;
    float total = 0;
    for (int start = 0; start < n; start += TILE) {
        a_tile[ty][tx] = y < n && start + tx < n ? a[y * n + start + tx] : 0;
        b_tile[ty][tx] = x < n && start + ty < n ? b[(start + ty) * n + x] : 0;
        __syncthreads();
        for (int k = 0; k < TILE; k++)
            total += a_tile[ty][k] * b_tile[k][tx];
        __syncthreads();
    }
    if (x < n && y < n)
        c[y * n + x] = total;
}
