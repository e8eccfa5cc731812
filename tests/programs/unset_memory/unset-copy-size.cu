// The copy of the input is sized in elements.
#include <cstdio>
const int N = 64;

__global__ void twice(int *out, const int *in) { out[threadIdx.x] = 2 * in[threadIdx.x]; }

int main() {
    int host[N];
    for (int i = 0; i < N; i++) host[i] = i;
    int *in, *out;
    cudaMalloc(&in, sizeof host);
    cudaMalloc(&out, sizeof host);
    cudaMemcpy(in, host, N, cudaMemcpyHostToDevice);
    twice<<<1, N>>>(out, in);
    cudaMemcpy(host, out, sizeof host, cudaMemcpyDeviceToHost);
    printf("%d\n", host[N - 1]);
}
