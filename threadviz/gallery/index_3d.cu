__global__ void fill(int *volume, int depth, int rows, int cols)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    int z = blockIdx.z * blockDim.z + threadIdx.z;
    if (x < cols && y < rows && z < depth)
        volume[(z * rows + y) * cols + x] = x + y + z;
}
