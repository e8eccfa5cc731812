// An index comes from memory that was set.
#include <cstdio>
const int N = 64;

__global__ void gather(int *out, const int *in, const int *where) { out[threadIdx.x] = in[where[threadIdx.x] & (N - 1)]; }

int main() {
    int host[N];
    for (int i = 0; i < N; i++) host[i] = i;
    int *in, *out;
    cudaMalloc(&in, sizeof host);
    cudaMalloc(&out, sizeof host);
    int *where;
    cudaMalloc(&where, sizeof host);
    cudaMemcpy(in, host, sizeof host, cudaMemcpyHostToDevice);
    cudaMemcpy(where, host, N * sizeof(int), cudaMemcpyHostToDevice);
    gather<<<1, N>>>(out, in, where);
    cudaMemcpy(host, out, sizeof host, cudaMemcpyDeviceToHost);
    printf("%d\n", host[N - 1]);
}
