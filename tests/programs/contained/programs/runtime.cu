#include <cstdio>
#include <cstdlib>

#define CHECK(call)                                                              \
    do {                                                                         \
        cudaError_t status = (call);                                             \
        if (status != cudaSuccess) {                                             \
            printf("%s:%d: %s\n", __FILE__, __LINE__, cudaGetErrorName(status)); \
            exit(EXIT_FAILURE);                                                  \
        }                                                                        \
    } while (0)

struct Image { int *pixels; size_t pitch; };

__constant__ int gain[2] = {1, 2};
__device__ int calls;
__managed__ int last;

template <typename T, int BACK> __global__ void look_back(const T *in, T *out) {
    out[threadIdx.x] = gain[1] * in[(int)threadIdx.x - BACK];
    if (threadIdx.x == 0) last = ++calls;
}

__global__ void number(Image image) {
    int *row = (int *)((char *)image.pixels + threadIdx.y * image.pitch);
    row[threadIdx.x] = 10 * threadIdx.y + threadIdx.x;
}

int main() {
    float *host, *in, *out;
    CHECK(cudaMallocHost(&host, 4 * sizeof(float)));
    CHECK(cudaMalloc((void **)&in, 4 * sizeof(float)));
    CHECK(cudaMalloc(&out, 4 * sizeof(float)));
    for (int k = 0; k < 4; k++) host[k] = k + 1;
    cudaStream_t stream;
    cudaEvent_t start, stop;
    CHECK(cudaStreamCreate(&stream));
    CHECK(cudaEventCreate(&start));
    CHECK(cudaEventCreate(&stop));
    CHECK(cudaEventRecord(start, stream));
    CHECK(cudaMemcpyAsync(in, host, 4 * sizeof(float), cudaMemcpyHostToDevice, stream));
    look_back<float, 1><<<1, 2, 0, stream>>>(in + 1, out);
    CHECK(cudaStreamSynchronize(stream));
    int louder = 100;
    CHECK(cudaMemcpyToSymbol(gain, &louder, sizeof louder, sizeof(int)));
    look_back<float, 1><<<1, 2, 0, stream>>>(in + 3, out + 2);
    CHECK(cudaEventRecord(stop, stream));
    CHECK(cudaEventSynchronize(stop));
    CHECK(cudaMemcpy(host, out, 4 * sizeof(float), cudaMemcpyDefault));
    float taken = -1;
    CHECK(cudaEventElapsedTime(&taken, start, stop));
    printf("%g %g %g %g %d %d\n", host[0], host[1], host[2], host[3], last, taken >= 0);

    Image image;
    int rows[2][3];
    CHECK(cudaMallocPitch(&image.pixels, &image.pitch, sizeof rows[0], 2));
    number<<<1, dim3(3, 2)>>>(image);
    CHECK(cudaMemcpy2D(rows, sizeof rows[0], image.pixels, image.pitch, sizeof rows[0], 2, cudaMemcpyDeviceToHost));
    cudaDeviceProp device;
    int most;
    CHECK(cudaGetDeviceProperties(&device, 0));
    CHECK(cudaDeviceGetAttribute(&most, cudaDevAttrMaxBlockDimZ, 0));
    printf("%d %d %d %d %d\n", rows[0][2], rows[1][1], device.warpSize, device.maxThreadsDim[1], most);
    CHECK(cudaFree(in));
    CHECK(cudaFreeHost(host));
    CHECK(cudaSetDevice(99));
}
