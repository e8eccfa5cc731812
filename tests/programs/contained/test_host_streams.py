"""Which calls wait for what. The expected answers were measured on a GPU, with CUDA 13.0."""

import pytest

BUMP = "__global__ void fill(int *a) { a[threadIdx.x] += 1; }"

# Each follows a launch in the stream `s`. The letters name the streams whose launch it waits for: default, blocking,
# non-blocking and per-thread.
CALLS = {
    "cudaDeviceSynchronize()": "dbnp",
    "cudaStreamSynchronize(s)": "dbnp",
    "cudaStreamSynchronize(0)": "dbp",
    "cudaStreamSynchronize(blocking)": "",
    "cudaStreamQuery(s)": "",
    "while (cudaStreamQuery(s) == cudaErrorNotReady) {}": "dbnp",
    "cudaEventSynchronize(earlier)": "",
    "cudaEventRecord(event, s); cudaEventQuery(event)": "",
    "cudaEventRecord(event, s); while (cudaEventQuery(event)) {}": "dbnp",
    "cudaEventRecord(event, blocking); cudaEventSynchronize(event)": "d",
    "cudaEventRecord(event, s); cudaStreamWaitEvent(free, event); cudaStreamSynchronize(free)": "dbnp",
    "cudaEventDestroy(earlier)": "",
    "cudaMemcpy(device, host, 4, cudaMemcpyHostToDevice)": "dbp",
    "cudaMemcpy(device, device + 1, 4, cudaMemcpyDeviceToDevice)": "",
    "cudaMemcpy(host, device, 0, cudaMemcpyDeviceToHost)": "",
    "cudaMemcpyAsync(host, device, 4, cudaMemcpyDeviceToHost, s)": "dbnp",
    "cudaMemcpyAsync(pinned, device, 4, cudaMemcpyDeviceToHost, s)": "",
    "cudaMemcpyAsync(device, host, 4, cudaMemcpyHostToDevice, s)": "",
    "cudaMemset(device, 0, 4)": "",
    "cudaMemset(pinned, 0, 4)": "dbp",
    "cudaMemsetAsync(pinned, 0, 4, s)": "",
    "cudaMalloc(&spare, 4); cudaFree(spare)": "dbnp",
    "cudaMallocAsync(&spare, 4, s); cudaFreeAsync(spare, s)": "",
    "cudaFree(0)": "",
}


def faults(run):
    return sorted((finding.line, finding.kind) for finding in run.findings if finding.severity != "note")


def test_the_host_sees_a_kernels_result_only_after_a_call_that_waits_for_it(program):
    cases = "\n".join(f"case {number}: {call}; break;" for number, call in enumerate(CALLS))
    run = program(f"""{BUMP}
        int main() {{
            int host[1] = {{0}}, *result, *pinned, *device, *spare;
            cudaMallocManaged(&result, 4); cudaMallocHost(&pinned, 4); cudaMalloc(&device, 8);
            cudaStream_t streams[4] = {{0, 0, 0, cudaStreamPerThread}}, blocking, free;
            cudaStreamCreate(&streams[1]); cudaStreamCreateWithFlags(&streams[2], cudaStreamNonBlocking);
            cudaStreamCreate(&blocking); cudaStreamCreateWithFlags(&free, cudaStreamNonBlocking);
            for (int k = 0; k < {4 * len(CALLS)}; k++) {{
                cudaStream_t s = streams[k % 4];
                cudaEvent_t earlier, event;
                cudaEventCreate(&earlier); cudaEventCreate(&event); cudaEventRecord(earlier, s);
                *result = 0;
                fill<<<1, 1, 0, s>>>(result);
                switch (k / 4) {{ {cases} }}
                if (*result) putchar("dbnp"[k % 4]);
                if (k % 4 == 3) puts("");
                cudaDeviceSynchronize();
                assert(*result == 1);
            }}
        }}""")
    assert dict(zip(CALLS, run.output.splitlines(), strict=True)) == CALLS
    assert {kind for _, kind in faults(run)} == {"unsynchronized"}


def test_chunks_in_their_own_streams_need_wait_only_for_themselves(program):
    run = program(f"""
        {BUMP}
        __global__ void count(const int *a, int *total) {{ atomicAdd(total, a[threadIdx.x]); }}
        int main() {{
            int *host, *device, *shared, *total, sum = 0, polls = 0;
            cudaMallocHost(&host, 48); cudaMalloc(&device, 48);
            cudaMallocManaged(&shared, 16); cudaMallocManaged(&total, 4); *total = 0;
            cudaStream_t streams[3];
            cudaEvent_t start, done[3];
            cudaEventCreate(&start); cudaEventRecord(start);
            for (int k = 0; k < 4; k++) shared[k] = k;
            for (int c = 0; c < 3; c++) {{
                cudaStreamCreateWithFlags(&streams[c], cudaStreamNonBlocking); cudaEventCreate(&done[c]);
                for (int k = 0; k < 4; k++) host[4 * c + k] = 10 * c;
                cudaMemcpyAsync(device + 4 * c, host + 4 * c, 16, cudaMemcpyHostToDevice, streams[c]);
                fill<<<1, 4, 0, streams[c]>>>(device + 4 * c);
                count<<<1, 4, 0, streams[c]>>>(shared, total);
                cudaMemcpyAsync(host + 4 * c, device + 4 * c, 16, cudaMemcpyDeviceToHost, streams[c]);
                cudaEventRecord(done[c], streams[c]);
                sum += shared[3];
            }}
            float ms = -1;
            cudaStreamSynchronize(streams[0]);
            printf("%d ", host[3]);
            while (cudaEventQuery(done[1]) == cudaErrorNotReady) polls++;
            printf("%d ", host[4]);
            while (cudaEventElapsedTime(&ms, start, done[2]) == cudaErrorNotReady) {{}}
            printf("%d %d %d %d %d %d", host[11], *total, sum, polls > 0, ms >= 0, cudaGetLastError());
            for (int c = 0; c < 3; c++) {{
                cudaMemset2DAsync(host + c, 12, c, 4, 4, streams[c]);
                if (c < 2) host[c + 4] = 7;
            }}
        }}
    """)
    assert (run.output, faults(run)) == ("1 11 21 18 9 1 1 0", [])


@pytest.fixture
def hurried(program):
    """Runs statements, one to a line from line 5."""

    def hurried(*statements):
        return program(
            f"{BUMP}\nint main() {{\nint host[2] = {{5, 5}}, *pinned, *device; float ms = -1;"
            "cudaMallocHost(&pinned, 8); cudaMalloc(&device, 8); cudaMemcpy(device, host, 8, cudaMemcpyDefault);\n"
            "cudaStream_t s; cudaStreamCreateWithFlags(&s, cudaStreamNonBlocking);"
            "cudaEvent_t e; cudaEventCreate(&e);\n" + "\n".join(statements) + "}"
        )

    return hurried


def test_each_kind_of_missing_wait_is_reported_at_its_line(hurried):
    run = hurried(
        'cudaMemcpyAsync(pinned, device, 8, cudaMemcpyDeviceToHost, s); printf("%d ", pinned[1]);',
        'cudaStreamSynchronize(s); printf("%d ", pinned[1]);',
        "cudaMemcpyAsync(device, pinned, 8, cudaMemcpyHostToDevice, s); pinned[0] = 1; cudaDeviceSynchronize();",
        "fill<<<1, 2, 0, s>>>(device); cudaMemcpy(host, device, 8, cudaMemcpyDeviceToHost); cudaDeviceSynchronize();",
        "cudaMemset(device, 0, 8); fill<<<1, 2, 0, s>>>(device); cudaDeviceSynchronize();",
        "cudaMemset(device, 0, 8); cudaEventRecord(e); cudaStreamWaitEvent(s, e); fill<<<1, 2, 0, s>>>(device);",
        'fill<<<1, 2>>>(pinned); memcpy(host, pinned, 8); printf("%d ", host[1]); cudaDeviceSynchronize();',
        'cudaEventRecord(e); int error = cudaEventElapsedTime(&ms, e, e); printf("%d %g ", error, ms);',
        '*pinned = 0; fill<<<1, 2>>>(pinned); while (!*(volatile int *)pinned) {} printf("%d", pinned[1]);',
    )
    assert run.output == "0 5 5 600 -1 7"
    assert faults(run) == [(line, "unsynchronized") for line in (5, 7, 8, 9, 11, 12, 13)]


def test_a_destroyed_stream_or_event_is_an_error(hurried):
    run = hurried(
        "cudaStreamDestroy(s); cudaEventDestroy(e);",
        'fill<<<1, 2, 0, s>>>(device); printf("%d ", cudaGetLastError());',
        'printf("%d", cudaEventRecord(e));',
    )
    assert (run.output, run.launches) == ("400 400", 0)
    assert faults(run) == [(6, "invalid-pointer"), (7, "invalid-pointer")]
