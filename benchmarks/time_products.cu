// `a.out N REPEATS` launches each of VERSIONS once, and then prints the median time of so many more launches.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <vector>

struct Version {
    const char *name;
    void (*kernel)(float *, const float *, const float *, int);
    int tile, side;
};

int main(int, char **argv)
{
    int n = atoi(argv[1]), repeats = atoi(argv[2]);
    std::vector<float> values(2 * n * n);
    for (float &value : values)
        value = rand() / (float)RAND_MAX;
    float *a, *c;
    cudaMalloc(&a, 2 * n * n * sizeof(float));
    cudaMalloc(&c, n * n * sizeof(float));
    cudaMemcpy(a, values.data(), 2 * n * n * sizeof(float), cudaMemcpyHostToDevice);
    cudaEvent_t start, end;
    cudaEventCreate(&start);
    cudaEventCreate(&end);

    for (Version version : std::vector<Version>{VERSIONS}) {
        std::vector<float> times(repeats + 1);
        for (float &time : times) {
            cudaEventRecord(start);
            version.kernel<<<dim3(n / version.tile, n / version.tile), dim3(version.side, version.side)>>>(c, a, a + n * n, n);
            cudaEventRecord(end);
            cudaEventSynchronize(end);
            cudaEventElapsedTime(&time, start, end);
        }
        if (repeats == 0)
            continue;
        std::sort(times.begin() + 1, times.end());
        cudaFuncAttributes attributes;
        cudaFuncGetAttributes(&attributes, version.kernel);
        printf("n = %4d  %-14s %9.4f ms  %3d registers\n", n, version.name, times[1 + repeats / 2], attributes.numRegs);
    }
    return cudaGetLastError() != cudaSuccess;
}
