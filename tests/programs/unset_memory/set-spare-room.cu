// A sum leaves out the spare room at the end of its buffer.
#include <cstdio>
const int N = 50, ROOM = 64;

__global__ void sum(int *total, const int *in, int n) {
    __shared__ int part[ROOM];
    part[threadIdx.x] = threadIdx.x < n ? in[threadIdx.x] : 0;
    for (int half = ROOM / 2; half > 0; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half) part[threadIdx.x] += part[threadIdx.x + half];
    }
    if (threadIdx.x == 0) *total = part[0];
}

int main() {
    int host[N];
    for (int i = 0; i < N; i++) host[i] = i;
    int *in, *total;
    cudaMalloc(&in, ROOM * sizeof(int));
    cudaMalloc(&total, sizeof(int));
    cudaMemcpy(in, host, sizeof host, cudaMemcpyHostToDevice);
    sum<<<1, ROOM>>>(total, in, N);
    cudaMemcpy(host, total, sizeof(int), cudaMemcpyDeviceToHost);
    printf("%d\n", host[0]);
}
