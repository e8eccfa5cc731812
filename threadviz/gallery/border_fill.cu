__global__ void fill(int *m, int rows, int cols)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    int at = x + y * cols;
    m[at] = at < cols ? -2 * x : at % cols == 0 ? -2 * y : 0;
}

__global__ void fill_guarded(int *m, int rows, int cols)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < cols && y < rows) {
        int at = x + y * cols;
        m[at] = at < cols ? -2 * x : at % cols == 0 ? -2 * y : 0;
    }
}
