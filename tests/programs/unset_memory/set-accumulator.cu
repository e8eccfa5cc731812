// The kernel adds to an output that was cleared.
#include <cstdio>
const int N = 64;

__global__ void add(int *out, const int *in) { out[threadIdx.x] += in[threadIdx.x]; }

int main() {
    int host[N];
    for (int i = 0; i < N; i++) host[i] = i;
    int *in, *out;
    cudaMalloc(&in, sizeof host);
    cudaMalloc(&out, sizeof host);
    cudaMemcpy(in, host, sizeof host, cudaMemcpyHostToDevice);
    cudaMemset(out, 0, sizeof host);
    add<<<1, N>>>(out, in);
    cudaMemcpy(host, out, sizeof host, cudaMemcpyDeviceToHost);
    printf("%d\n", host[N - 1]);
}
