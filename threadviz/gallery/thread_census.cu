__global__ void census(long long *count)
{
    atomicAdd((unsigned long long *)count, 1);  // the only 64-bit integer that it takes
}
