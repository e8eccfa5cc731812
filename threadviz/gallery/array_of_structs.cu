__global__ void heights_from_structs(int *out, const int *points, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        out[i] = points[i * 4 + 1];
}

__global__ void heights_from_arrays(int *out, const int *points, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        out[i] = points[n + i];
}
