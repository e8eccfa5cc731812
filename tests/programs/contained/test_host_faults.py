from threadviz.programs.run import report_of

FILL = "__global__ void fill(int *a) { a[threadIdx.x] = 1; }"


def faults(run):
    return sorted((f.line, f.kind, f.count) for f in run.findings if f.severity != "note")


def test_a_bad_access_is_dropped_and_counted_and_the_program_goes_on(program):
    run = program("""
        int main() {
            int a[4] = {0}, after = 5, *device, *none = NULL, *gone = new int(3);
            for (int k = -1; k < 10; k++) a[k] = 7;
            cudaMalloc(&device, 16);
            device[0] = 3;
            delete gone;
            printf("%d ", *gone);
            printf("%d ", *none + *(int *)(-12345678901234567L * after));
            printf("%d %d ", after, after / (a[0] - 7));
            free(device);
            memcpy(a, "more than sixteen bytes", 24);
            assert(after == 6);
            puts("not reached");
        }
    """)
    assert (run.output, report_of(run).status) == ("0 0 5 0 ", 134)
    assert faults(run) == [
        (3, "out-of-bounds", 7),
        (5, "invalid-pointer", 1),
        (7, "invalid-pointer", 1),
        (8, "invalid-pointer", 2),
        (9, "division-by-zero", 1),
        (10, "invalid-pointer", 1),
        (11, "copy-overrun", 1),
        (12, "assertion", 1),
    ]


def test_a_call_that_cuda_refuses_gives_its_code_and_moves_nothing(program):
    run = program("""
        __constant__ int table[4];
        int main() {
            int host[8] = {5}, *device;
            cudaMalloc(&device, 16);
            printf("%d ", cudaMemcpy(host, device, 16, cudaMemcpyHostToDevice));
            printf("%d ", cudaMemcpy(host, device, 32, cudaMemcpyDeviceToHost));
            printf("%d ", cudaMemcpyToSymbol(&table, host, 16));
            printf("%d ", cudaMemcpy2D(host, 2, device, 8, 8, 2, cudaMemcpyDeviceToHost));
            cudaFree(device);
            printf("%d ", cudaFree(device));
            printf("%d %d ", host[0], cudaPeekAtLastError());
            printf("%s ", cudaGetErrorString(cudaGetLastError()));
            printf("%d", cudaGetLastError());
        }
    """)
    assert run.output == "1 1 13 12 1 5 1 invalid argument 0"
    kinds = ["invalid-pointer", "copy-overrun", "invalid-pointer", "copy-overrun", "invalid-pointer"]
    assert faults(run) == [(line, kind, 1) for line, kind in zip((5, 6, 7, 8, 10), kinds, strict=True)]


def test_a_refused_launch_can_be_cleared_but_a_kernels_fault_lasts(program):
    run = program(f"""
        {FILL}
        int main() {{
            int host[4] = {{0}};
            fill<<<1, 2000>>>(host);
            printf("%d ", cudaGetLastError());
            fill<<<1, 4>>>(host);
            printf("%d ", cudaGetLastError());
            printf("%d ", cudaDeviceSynchronize());
            cudaGetLastError();
            fill<<<1, 4>>>(host);
            printf("%d %d", cudaGetLastError(), host[0]);
        }}
    """)
    assert (run.output, run.launches) == ("1 0 700 700 0", 1)
    assert faults(run) == [(4, "invalid-launch", 1), (6, "invalid-pointer", 1)]


def test_a_kernel_prints_when_the_host_waits_and_not_waiting_is_a_warning(program):
    run = program("""
        __global__ void tell(int *a) { printf("kernel%d ", ++*a); }
        int main() {
            int *a;
            cudaMallocManaged(&a, 4); *a = 0;
            tell<<<1, 1>>>(a);
            printf("host ");
            cudaDeviceSynchronize();
            printf("%d ", *a);
            tell<<<1, 1>>>(a);
            printf("%d ", *a);
        }
    """)
    assert run.output == "host kernel1 1 1 kernel2 "
    assert faults(run) == [(9, "unsynchronized", 1), (10, "unsynchronized", 1)]
