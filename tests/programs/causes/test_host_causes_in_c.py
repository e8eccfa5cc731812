"""Slips in C's host code get their cause and their edit. They all lie in one program, which is compiled once."""

import functools

import pytest

from threadviz.model.finding import cause_of
from threadviz.patching import proposals
from threadviz.patching.edits import edited
from threadviz.patching.trial import Trial
from threadviz.programs.run_file import follow_c

pytest.importorskip("clang")

PROGRAM = """#include <cstdio>
#define CHECK(call) (void)(call)
#define UP cudaMemcpyHostToDevice
__global__ void twice(const int *in, int *out, int n) { if (threadIdx.x < n) out[threadIdx.x] = 2 * in[threadIdx.x]; }
__global__ void add(int *sums) { sums[threadIdx.x] += 1; }
__global__ void least(int *best) { atomicMin(best, threadIdx.x); }
__global__ void spare(int *all, int n) { all[threadIdx.x] = n; }
__global__ void stage(int *staged) { extern __shared__ int s[]; staged[threadIdx.x] = s[threadIdx.x] = 1; }
__global__ void rows(int *image, int step) { image[threadIdx.y * step + threadIdx.x] += 1; }
__global__ void wide(double *reals) { reals[threadIdx.x] = 1; }
const int N = 8;
int h[N];
void *room(size_t nbytes) { void *p; cudaMalloc(&p, nbytes); cudaMemset(p, 0, nbytes); return p; }
void shared_size() {
    size_t bytes = N;
    int *d_a, *d_b;
    cudaMalloc(&d_a, bytes); cudaMalloc(&d_b, bytes);
    cudaMemcpy(d_a, h, bytes, UP);
    twice<<<1, N>>>(d_a, d_b, N);
}
void others() {
    int *d_sums, *d_best, *d_image, n = N;
    double *d_reals;
    CHECK(cudaMalloc(&d_sums, sizeof(int) * N));
    CHECK(cudaMalloc(&d_best, sizeof(int)));
    add<<<1, N>>>(d_sums);
    least<<<1, N>>>(d_best);
    spare<<<1, 2 * N>>>(d_sums, n);
    stage<<<1, N>>>(d_sums);
    CHECK(cudaMalloc(&d_reals, N * sizeof(float)));
    wide<<<1, N>>>(d_reals);
    CHECK(cudaMemcpy(h, d_sums, sizeof h, UP));
    CHECK(cudaMemcpy(&d_sums, h, sizeof h, UP));
    size_t pitch;
    cudaMallocPitch(&d_image, &pitch, 4 * sizeof(int), 2);
    cudaMemcpy2D(d_image, pitch, h, 4 * sizeof(int), 4 * sizeof(int), 2, UP);
    rows<<<1, dim3(4, 2)>>>(d_image, 4);
}
__global__ void bump(int *y) { y[threadIdx.x] += 1; }
__global__ void mark(int *marks) { marks[threadIdx.x] = 1; }
void copies() {
    int y[N] = {5}, *d_y, *both;
    CHECK(cudaMalloc(&d_y, sizeof y));
    bump<<<1, N>>>(d_y);
    CHECK(cudaMemcpy(y, d_y, sizeof(d_y), cudaMemcpyDeviceToHost));
    int *d_marks = (int *)room(8);
    mark<<<1, N>>>(d_marks);
    CHECK(cudaMallocManaged(&both, sizeof y));
    mark<<<1, N>>>(both);
    printf("%d", both[0]);
    mark<<<1, N>>>(y);
}
int main() { shared_size(); others(); copies(); }
"""


@functools.cache
def _causes():
    """By a cause's kind and line: the lines that its first proposal writes, or None if it has no proposal."""
    report = follow_c(None, PROGRAM).run.report
    trial, found = Trial("c", report.listings, tuple(each.finding for each in report.faults)), {}
    for fault, proposed in proposals.for_causes(trial):
        cause, old = cause_of(fault), PROGRAM.split("\n")
        new = (
            [line.strip() for line in edited(PROGRAM, proposed[0].edits).split("\n") if line not in old]
            if proposed
            else None
        )
        found[cause.kind, old[cause.places[0].line - 1].strip()] = new
    return found


@pytest.mark.parametrize(
    ("kind", "line", "written"),
    [
        ("size-in-elements", "size_t bytes = N;", "size_t bytes = N * sizeof(int);"),
        ("size-in-elements", "int *d_marks = (int *)room(8);", "int *d_marks = (int *)room(8 * sizeof(int));"),
        ("wrong-sizeof", "cudaMalloc(&d_reals", "CHECK(cudaMalloc(&d_reals, N * sizeof(double)));"),
        ("sizeof-pointer", "sizeof(d_y)", "CHECK(cudaMemcpy(y, d_y, sizeof y, cudaMemcpyDeviceToHost));"),
        ("shared-bytes", "stage<<<", "stage<<<1, N, N * sizeof(int)>>>(d_sums);"),
        ("missing-copy", "cudaMalloc(&d_y", "CHECK(cudaMemcpy(d_y, y, sizeof y, cudaMemcpyHostToDevice));"),
        ("missing-clear", "cudaMalloc(&d_sums", "CHECK(cudaMemset(d_sums, 0, sizeof(int) * N));"),
        ("missing-clear", "cudaMalloc(&d_best", None),
        ("copy-direction", "cudaMemcpy(h, d_sums", "CHECK(cudaMemcpy(h, d_sums, sizeof h, cudaMemcpyDeviceToHost));"),
        ("stray-ampersand", "cudaMemcpy(&d_sums", "CHECK(cudaMemcpy(d_sums, h, sizeof h, UP));"),
        ("width-for-pitch", "rows<<<", "rows<<<1, dim3(4, 2)>>>(d_image, pitch / sizeof(int));"),
        ("missing-wait", "mark<<<1, N>>>(both)", "CHECK(cudaDeviceSynchronize());"),
        ("host-pointer", "mark<<<1, N>>>(y)", "mark<<<1, N>>>(d_y);"),
    ],
)
def test_a_slip_is_named_at_its_line_and_mended_in_the_authors_style(kind, line, written):
    (new,) = (new for (its_kind, its_line), new in _causes().items() if its_kind == kind and line in its_line)
    assert written in new if written else new is None


def test_a_right_size_is_not_blamed_for_a_kernels_overrun():
    assert [kind for kind, line in _causes() if "cudaMalloc(&d_sums" in line] == ["missing-clear"]
