// A flag that was cleared decides a branch.
#include <cstdio>
const int N = 64;

__global__ void choose(int *out, const int *flag) {
    out[threadIdx.x] = 1;
    if (*flag) out[threadIdx.x] = threadIdx.x;
}

int main() {
    int host[N], *flag, *out;
    cudaMalloc(&flag, sizeof(int));
    cudaMalloc(&out, sizeof host);
    cudaMemset(flag, 0, sizeof(int));
    choose<<<1, N>>>(out, flag);
    cudaMemcpy(host, out, sizeof host, cudaMemcpyDeviceToHost);
    printf("%d\n", host[N - 1]);
}
