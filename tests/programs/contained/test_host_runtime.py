"""Error codes and the attributes of kernels. The codes were measured on a GPU, with CUDA 13.0."""

import pytest

import threadviz as tv
from threadviz.api.problem import problem_of


def faults(run):
    return sorted((f.line, f.kind, f.severity) for f in run.findings if f.severity != "note")


def test_codes_of_copies_events_and_allocations_and_a_reset(program):
    run = program("""
        #define SHOW(call) printf("%d ", call)
        __device__ int counter[2] = {5};
        int main() {
            int host[2] = {1, 2}, *a, *b; float ms; cudaEvent_t plain, untimed;
            cudaMalloc(&a, 8); cudaMalloc(&b, 8); cudaMemcpy(a, host, 8, cudaMemcpyHostToDevice);
            SHOW(cudaMemcpy(b, a, 8, cudaMemcpyHostToDevice));
            SHOW(cudaMemcpy(b, host, 8, cudaMemcpyDeviceToDevice));
            cudaMemcpyToSymbol(counter, b, 8, 0, cudaMemcpyDeviceToDevice);
            cudaMemcpyFromSymbol(host, counter, 4, 4); SHOW(host[0]);
            cudaEventCreate(&plain); cudaEventCreateWithFlags(&untimed, cudaEventDisableTiming);
            cudaEventRecord(untimed); cudaEventSynchronize(untimed);
            SHOW(cudaEventElapsedTime(&ms, plain, plain));
            SHOW(cudaEventElapsedTime(&ms, untimed, untimed));
            SHOW(cudaMalloc(&b, -4)); SHOW(b == NULL);
            cudaGetSymbolAddress((void **)&b, counter); SHOW(cudaFree(b));
            cudaDeviceReset();
            cudaMemcpyFromSymbol(host, counter, 8); SHOW(host[0]); SHOW(host[1]);
            SHOW(cudaFree(a));
        }
    """)
    assert run.output.split() == ["0", "1", "2", "400", "400", "2", "1", "1", "5", "0", "1"]
    errors = [(line, "invalid-pointer", "error") for line in (7, 12, 13, 14, 15, 18)]
    assert faults(run) == [(6, "invalid-pointer", "warning"), *errors]


def test_more_shared_memory_is_only_for_the_kernel_that_opts_in(program):
    run = program("""
        template <int LAST> __global__ void big(int *out) { extern __shared__ int s[]; s[LAST] = 7; *out = s[LAST]; }
        int main() {
            int *out;
            cudaMallocManaged(&out, 4);
            cudaFuncAttribute most = cudaFuncAttributeMaxDynamicSharedMemorySize;
            cudaFuncSetAttribute(big<16383>, most, 65537); printf("%d ", cudaGetLastError());
            printf("%d ", cudaFuncSetAttribute((void *)&big<16383>, most, 65536));
            big<16383><<<1, 1, 65536>>>(out); printf("%d ", cudaGetLastError());
            big<0><<<1, 1, 65536>>>(out); printf("%d ", cudaGetLastError());
            cudaFuncSetAttribute(big<0>, most, 100);
            big<0><<<1, 1, 101>>>(out); printf("%d ", cudaGetLastError());
            cudaDeviceSynchronize();
            printf("%d", *out);
        }
    """)
    assert run.output == "1 0 0 1 1 7"
    assert faults(run) == [(9, "invalid-launch", "error"), (11, "invalid-launch", "error")]
    assert "cudaFuncSetAttribute(big<0>, cudaFuncAttributeMaxDynamicSharedMemorySize, 65536)" in run.findings[0].hint
    again = problem_of(run.traces[0]).trace(grid=2)
    assert again.shared("s", 1).values[-1] == 7


def test_occupancy_and_attributes_are_those_of_a_tesla_t4(program):
    run = program("""
        __global__ void plain(int *a, float x) { *a = x; }
        __global__ void tiled(int *a) { __shared__ int s[5000]; s[*a] = 1; *a = s[0]; }
        template <class Kernel> void show(Kernel kernel, int threads, size_t shared) {
            int blocks = -1;
            cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, threads, shared);
            printf("%d ", blocks);
        }
        int main() {
            show(plain, 1, 0); show(plain, 100, 0); show(plain, 1025, 0); show(tiled, 32, 0); show(tiled, 32, 30000);
            int grid, block, most;
            cudaOccupancyMaxPotentialBlockSize(&grid, &block, plain, 0, 700);
            printf("%d %d ", grid, block);
            cudaOccupancyMaxPotentialBlockSizeVariableSMem(&grid, &block, plain, [](int n) { return 64 * n; });
            printf("%d %d ", grid, block);
            cudaFuncAttributes kernel;
            cudaFuncGetAttributes(&kernel, tiled);
            cudaDeviceGetAttribute(&most, cudaDevAttrMaxSharedMemoryPerBlockOptin, 0);
            printf("%zu %d %d ", kernel.sharedSizeBytes, kernel.maxDynamicSharedSizeBytes, most);
            printf("%d", cudaFuncSetCacheConfig(tiled, cudaFuncCachePreferShared));
        }
    """)
    assert (run.output, run.findings) == ("16 8 0 3 0 80 512 80 512 20000 29152 65536 0", [])


def test_a_pointer_to_another_function_is_still_refused(program):
    with pytest.raises(tv.UnsupportedError, match="a pointer to a function"):
        program("int one() { return 1; }\nint main() { int (*f)() = one; return f(); }")


def test_no_size_pitch_or_pointer_makes_a_call_leave_its_allocation(program):
    run = program("""
        __device__ char table[16];
        __global__ void idle() {}
        int main() {
            long extreme[] = {0, 1, 16, 17, -1, 1L << 31, 1L << 62, (1L << 62) * 3, LONG_MAX, LONG_MIN};
            char own[16] = "text", *heap = (char *)malloc(16), *device, *managed, *witness, *out;
            cudaMalloc(&device, 16); cudaMallocManaged(&managed, 16); cudaMallocManaged(&witness, 16);
            char *bases[] = {0, own, heap, device, managed};
            size_t pitch;
            for (char *base : bases) for (long x : extreme) for (long y : extreme) {
                char *p = (char *)((long)base + x);
                cudaMemcpy(p, device, y, cudaMemcpyDefault); cudaMemcpyAsync(managed, p, y, (cudaMemcpyKind)x);
                cudaMemcpy2D(base, x, device, y, 1, 2, cudaMemcpyDefault);
                cudaMemcpy2D(device, x, base, x, y, y, cudaMemcpyDefault);
                cudaMemcpy2D(base, x, own, 1, 1, y, cudaMemcpyDefault);
                cudaMemset(p, 1, y); cudaMemset2D(base, x, 1, y, 1); cudaMemset2DAsync(base, x, 1, 1, y);
                cudaMemcpyToSymbol(table, base, x, y); cudaMemcpyFromSymbol(base, table, x, y);
                if (!cudaMallocPitch(&out, &pitch, x, y | 1L << 34) || !cudaMalloc(&out, x | 1L << 34)) cudaFree(out);
                cudaStreamSynchronize((cudaStream_t)p); cudaEventRecord((cudaEvent_t)p, (cudaStream_t)y);
                cudaGetDeviceProperties((cudaDeviceProp *)p, y); cudaDeviceGetAttribute((int *)p, (cudaDeviceAttr)y, 0);
                cudaFuncSetAttribute(p, cudaFuncAttributeMaxDynamicSharedMemorySize, y);
                cudaOccupancyMaxActiveBlocksPerMultiprocessor((int *)p, idle, x, y);
                memset(p, 1, y); memmove(base, p, y); memcmp(p, base, y); strncmp(p, own, y); strtol(p, &out, y);
                snprintf(p, y, "%*.*s", (int)x, (int)y, base);
            }
            cudaDeviceSynchronize();
            printf("%d %d", memcmp(witness, calloc(4, 4), 16), calloc(1L << 62, 4) == NULL);
        }
    """)
    assert run.output == "0 1"
    assert {kind for _, kind, _ in faults(run)} >= {"copy-overrun", "invalid-pointer", "out-of-bounds"}


def test_long_double_has_its_mathematics(program):
    run = program('int main(int n, char **) { printf("%.1Lf", powl(sqrtl(16.0L * n), 2) + fabsl(-0.5L)); }')
    assert (run.output, run.findings) == ("16.5", [])
