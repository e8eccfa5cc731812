#define TILE 4

__global__ void transpose(int *out, const int *a, int n)
{
    __shared__ int tile[TILE][TILE];
    int tx = threadIdx.x, ty = threadIdx.y;
    int left = blockIdx.x * TILE, top = blockIdx.y * TILE;
    if (top + ty < n && left + tx < n)
        tile[ty][tx] = a[(top + ty) * n + left + tx];
    __syncthreads();
    if (top + ty < n && left + tx < n)
        out[(top + ty) * n + left + tx] = tile[tx][ty];
}

__global__ void transpose_and_move(int *out, const int *a, int n)
{
    __shared__ int tile[TILE][TILE];
    int tx = threadIdx.x, ty = threadIdx.y;
    int left = blockIdx.x * TILE, top = blockIdx.y * TILE;
    if (top + ty < n && left + tx < n)
        tile[ty][tx] = a[(top + ty) * n + left + tx];
    __syncthreads();
    if (left + ty < n && top + tx < n)
        out[(left + ty) * n + top + tx] = tile[tx][ty];
}
