// One kernel sets all that the next reads.
#include <cstdio>
const int N = 64;

__global__ void twice(int *out, const int *in) { out[threadIdx.x] = 2 * in[threadIdx.x]; }

__global__ void fill(int *a, int step) { a[threadIdx.x * step] = threadIdx.x; }

int main() {
    int host[N];
    int *in, *out;
    cudaMalloc(&in, sizeof host);
    cudaMalloc(&out, sizeof host);
    fill<<<1, N>>>(in, 1);
    twice<<<1, N>>>(out, in);
    cudaMemcpy(host, out, sizeof host, cudaMemcpyDeviceToHost);
    printf("%d\n", host[N - 1]);
}
