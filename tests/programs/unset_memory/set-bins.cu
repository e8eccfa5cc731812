// Atomics count into bins that were cleared.
#include <cstdio>
const int N = 64;

__global__ void count(int *out, const int *in) { atomicAdd(&out[in[threadIdx.x]], 1); }

int main() {
    int host[N];
    for (int i = 0; i < N; i++) host[i] = i;
    int *in, *out;
    cudaMalloc(&in, sizeof host);
    cudaMalloc(&out, sizeof host);
    cudaMemcpy(in, host, sizeof host, cudaMemcpyHostToDevice);
    cudaMemset(out, 0, sizeof host);
    count<<<1, N>>>(out, in);
    cudaMemcpy(host, out, sizeof host, cudaMemcpyDeviceToHost);
    printf("%d\n", host[N - 1]);
}
