"""Whole programs in programs/. A .out file holds what the program prints when g++ builds it with glibc."""

import json
from pathlib import Path

import pytest

import threadviz as tv
from threadviz.programs.run import report_of

PROGRAMS = Path(__file__).with_name("programs")
STORIES = json.loads((PROGRAMS / "expected.json").read_text())


@pytest.mark.parametrize("name", STORIES)
def test_a_forum_story_shows_its_fault_and_no_other(name, backend):
    run, expected = tv.run(PROGRAMS / name, backend=backend), STORIES[name]
    assert run.output == expected["output"]
    assert [trace.threads for trace in run.traces] == expected["threads"]
    found = [{**vars(each.finding), "launch": each.launch} for each in report_of(run).reported]
    for wanted in expected["findings"]:
        assert any(wanted.items() <= each.items() for each in found)
    assert {each["kind"] for each in found if each["severity"] != "note"} == {f["kind"] for f in expected["findings"]}


@pytest.mark.parametrize("name", tv.example_programs)
def test_an_example_program_runs_to_its_end(name):
    run = tv.run(tv.example_programs[name], backend="cpu")
    assert run.launches
    assert run.output


@pytest.mark.parametrize("name", ["library", "standard"])
def test_the_libraries_print_what_a_native_build_prints(name):
    run = tv.run(PROGRAMS / f"{name}.cu")
    assert run.output == (PROGRAMS / f"{name}.out").read_text()
    assert run.findings == []


def test_the_runtime_carries_data_between_launches(backend):
    run = tv.run(PROGRAMS / "runtime.cu", backend=backend)
    assert run.output == "2 4 300 400 2 1\n2 11 32 1024 64\nruntime.cu:66: cudaErrorInvalidDevice\n"
    assert [finding for finding in run.findings if finding.severity != "note"] == []
    assert report_of(run).status == 1


def test_arguments_of_every_type_reach_a_kernel(program):
    run = program(
        """
        #include <helper_cuda.h>
        enum Mode { PLAIN, TWICE };
        struct Pair { float x, y; };
        namespace mine {
        template <bool ON, Mode MODE> __global__ void mix(Pair *p, void *raw, bool flag, size_t n, double d) {
            p[threadIdx.x] = {float(ON + MODE + flag + n + d), float(*(int *)raw)};
        }
        }
        dim3 block(2);
        int main(int argc, char **argv) {
            int n = atoi(argv[1]);
            Pair pairs[n], *device;
            int *raw;
            checkCudaErrors(cudaMalloc(&device, sizeof pairs));
            checkCudaErrors(cudaMallocManaged(&raw, 4));
            *raw = 9;
            mine::mix<true, TWICE><<<1, block>>>(device, raw, argc > 1, n, 0.5f);
            checkCudaErrors(cudaMemcpy(&pairs, device, sizeof pairs, cudaMemcpyDeviceToHost));
            printf("%s %g %g", argv[0], pairs[1].x, pairs[1].y);
        }
        """,
        "2",
    )
    assert (run.output, run.findings) == ("./program 5.5 9", [])


def test_local_headers_are_read_and_the_main_file_keeps_its_lines(program, tmp_path):
    (tmp_path / "parts").mkdir()
    (tmp_path / "value.h").write_bytes(b"\xef\xbb\xbf#pragma once\r\nconst int VALUE = 7;\r\n")
    (tmp_path / "parts" / "fill.cuh").write_text(
        '#include "../value.h"\ntemplate <class T> __global__ void fill(T *a) { a[threadIdx.x] = VALUE; }\n'
    )
    run = program("""
        #include "value.h"
        #include "parts/fill.cuh"
        #include "cuda_runtime.h"
        int main() {
            int *a;
            cudaMallocManaged(&a, 8);
            fill<<<1, 2>>>(a);
            cudaDeviceSynchronize();
            printf("%d %d", a[1], a[2]);
        }
    """)
    assert run.output == "7 0"
    assert [(finding.kind, finding.line) for finding in run.findings] == [("out-of-bounds", 9)]
