#define TILE_WITH_HALO (8 + 2)

__global__ void sum_of_three(int *out, const int *a, int n)
{
    __shared__ int tile[TILE_WITH_HALO];
    int t = threadIdx.x + 1;
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    tile[t] = i < n ? a[i] : 0;
    __syncthreads();
    if (i < n)
        out[i] = tile[t - 1] + tile[t] + tile[t + 1];
}

__global__ void sum_of_three_with_halo(int *out, const int *a, int n)
{
    __shared__ int tile[TILE_WITH_HALO];
    int t = threadIdx.x + 1;
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    tile[t] = i < n ? a[i] : 0;
    if (t == 1)
        tile[t - 1] = 0 < i && i <= n ? a[i - 1] : 0;
    if (t == blockDim.x)
        tile[t + 1] = i + 1 < n ? a[i + 1] : 0;
    __syncthreads();
    if (i < n)
        out[i] = tile[t - 1] + tile[t] + tile[t + 1];
}
