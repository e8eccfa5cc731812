__global__ void twice(int *out, const int *source, int n)
{
    int i = threadIdx.x;
    if (i < n)
        out[i] = 2 * source[i];
}

__global__ void double_with_offset(int *out, const int *source, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        out[i] = 2 * source[i];
}
