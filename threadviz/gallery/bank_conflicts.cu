__global__ void transpose(int *out, const int *a, int n)
{
    __shared__ int tile[32][32];
    int tx = threadIdx.x, ty = threadIdx.y;
    int left = blockIdx.x * 32, top = blockIdx.y * 32;
    if (top + ty < n && left + tx < n)
        tile[ty][tx] = a[(top + ty) * n + left + tx];
    __syncthreads();
    if (left + ty < n && top + tx < n)
        out[(left + ty) * n + top + tx] = tile[tx][ty];
}

__global__ void transpose_padded(int *out, const int *a, int n)
{
    __shared__ int tile[32][33];
    int tx = threadIdx.x, ty = threadIdx.y;
    int left = blockIdx.x * 32, top = blockIdx.y * 32;
    if (top + ty < n && left + tx < n)
        tile[ty][tx] = a[(top + ty) * n + left + tx];
    __syncthreads();
    if (left + ty < n && top + tx < n)
        out[(left + ty) * n + top + tx] = tile[tx][ty];
}
