__global__ void twice(int *out, const int *source, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        out[i] = 2 * source[i];
}
