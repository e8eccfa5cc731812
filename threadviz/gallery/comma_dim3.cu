__global__ void number_rows(int *out, int n)
{
    int y = threadIdx.y;
    if (y < n)
        out[y] = 100 + y;
}
