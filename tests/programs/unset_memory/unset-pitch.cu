// Rows are found by their width, so the padding is read.
#include <cstdio>
const int WIDTH = 16, ROWS = 4, N = WIDTH * ROWS;

__global__ void pack(int *out, const int *in, int stride) {
    out[blockIdx.x * WIDTH + threadIdx.x] = in[blockIdx.x * stride + threadIdx.x];
}

int main() {
    int host[N];
    for (int i = 0; i < N; i++) host[i] = i;
    int *in, *out;
    size_t pitch, row = WIDTH * sizeof(int);
    cudaMallocPitch(&in, &pitch, row, ROWS);
    cudaMalloc(&out, sizeof host);
    cudaMemcpy2D(in, pitch, host, row, row, ROWS, cudaMemcpyHostToDevice);
    pack<<<ROWS, WIDTH>>>(out, in, WIDTH);
    cudaMemcpy(host, out, sizeof host, cudaMemcpyDeviceToHost);
    printf("%d\n", host[N - 1]);
}
