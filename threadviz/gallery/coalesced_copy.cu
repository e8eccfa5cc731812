__global__ void copy_columns(int *out, const int *a, int n)
{
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    int col = blockIdx.y * blockDim.y + threadIdx.y;
    if (row < n && col < n)
        out[row * n + col] = a[row * n + col];
}

__global__ void copy_rows(int *out, const int *a, int n)
{
    int col = blockIdx.x * blockDim.x + threadIdx.x;
    int row = blockIdx.y * blockDim.y + threadIdx.y;
    if (row < n && col < n)
        out[row * n + col] = a[row * n + col];
}
