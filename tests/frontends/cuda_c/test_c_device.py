import numpy as np

import threadviz as tv


def kinds(trace):
    return {finding.kind: finding for finding in trace.findings if finding.severity != "note"}


def test_warps_groups_and_dynamic_shared_memory(backend):
    source = """
    #include <cooperative_groups.h>
    namespace cg = cooperative_groups;
    template <class T> struct Shared { __device__ operator T *() { extern __shared__ int raw[]; return (T *)raw; } };
    __global__ void k(int *out) {
        cg::thread_block block = cg::this_thread_block();
        auto tile = cg::tiled_partition<8>(block);
        short *mirror = Shared<short>();
        int t = block.thread_rank();
        mirror[t] = t;
        cg::sync(block);
        int4 row = make_int4(mirror[63 - t], cg::reduce(tile, t, cg::plus<int>()), tile.ballot(t % 3 == 0), 0);
        row.w = __syncthreads_count(t < 5) + __popc(__ballot_sync(~0u, t & 1)) + __shfl_sync(~0u, t, 2);
        reinterpret_cast<int4 *>(out)[t] = row;
    }"""
    trace = tv.trace(tv.cuda_c(source)["k"], 1, 64, (np.zeros((64, 4), np.int32),), shared_bytes=128, backend=backend)
    trace.assert_ok()
    t = np.arange(64)
    ballots = [sum(1 << n for n in range(8) if (first + n) % 3 == 0) for first in t // 8 * 8]
    expected = [63 - t, t // 8 * 64 + 28, ballots, 5 + 16 + t // 32 * 32 + 2]
    np.testing.assert_array_equal(trace["out"].values.T, expected)
    assert trace["raw"].values.dtype == np.int16


def test_atomics_variables_struct_parameters_and_printf(backend):
    source = r"""
    #define SCALE 1
    struct View { float *data; int width; };
    __constant__ float weights[4];
    __device__ unsigned ticket = 10;
    __global__ void k(View view, int *lock) {
        int t = threadIdx.x;
        atomicAdd(view.data + t % view.width, weights[t] * SCALE);
        atomicInc(&ticket, 100);
        atomicCAS(lock, 5, 6);
        if (t == 3)
            printf("%s %5.2f|%-3d|%03u|%#x|%c|%lld%%\n", t ? "yes" : "no", weights[t], -t, t, 255, 65, -1LL << 40);
    }"""
    args, constants = ((np.zeros(2, np.float32), 2), np.array([5], np.int32)), {"weights": [1, 2, 3, 4.5], "SCALE": 2}
    trace = tv.trace(tv.cuda_c(source)["k"], 1, 4, args, constants=constants, backend=backend)
    trace.assert_ok()
    assert trace["view.data"].values.tolist() == [8, 13]
    assert (trace["ticket"].values.tolist(), trace["lock"].values.tolist()) == ([14], [6])
    assert trace.output == "yes  4.50|-3 |003|0xff|A|-1099511627776%\n"


def test_faults_are_found_on_their_own_lines(backend):
    source = """__device__ void put(int *at, int value) {
        *at = value;
    }
    __global__ void k(int *out) {
        int t = threadIdx.x;
        put(t == 1 ? nullptr : out + t - 1, 12 / (t - 2));
        if (t == 3) out[3] = ((int2 *)(out + 5))->x + (t, 0);
        if (t == 3) { int2 pair = *(int2 *)(out + 5); }
        assert(t != 3);
    }"""
    trace = tv.trace(tv.cuda_c(source)["k"], 1, 4, (np.zeros(8, np.int32),), backend=backend, allow=["unwritten"])
    found = {(finding.kind, finding.line, finding.array) for finding in trace.findings if finding.severity != "note"}
    assert {(kind, line) for kind, line, _ in found} == {
        ("out-of-bounds", 2),
        ("division-by-zero", 6),
        ("compiler-warning", 7),
        ("out-of-bounds", 8),  # not aligned
        ("assertion", 9),
    }
    assert (trace["out"].oob_writes, trace["out"].oob_reads) == (1, 2)
    assert "t != 3" in kinds(trace)["assertion"].message


def test_a_branch_on_a_known_value_beside_a_barrier(backend):
    source = """__global__ void k(int *out) {
        for (int i = 0; i < 2; i++) {
            bool more = false;
            if (more && out[0]) more = out[1] > 0;
            if (out[2]) more = true;
            __syncthreads();
            out[3] += more;
        }
    }"""
    trace = tv.trace(tv.cuda_c(source)["k"], 1, 1, (np.arange(4, dtype=np.int32),), backend=backend)
    assert trace["out"].values[3] == 5
