"""Right programs that leave some memory, or a variable, alone on purpose; and their faulty twins."""

import pytest

import threadviz as tv

pytest.importorskip("clang")


def faults(tmp_path, kernel, arguments="a, b", threads=8):
    path = tmp_path / "program.cu"
    path.write_text(f"""{kernel}
    int main() {{
        float *a, *b, host[64];
        cudaMalloc(&a, sizeof host); cudaMalloc(&b, sizeof host);
        cudaMemset(a, 0, sizeof host); cudaMemset(b, 0, sizeof host);
        k<<<1, {threads}>>>({arguments});
        cudaMemcpy(host, a, sizeof host, cudaMemcpyDeviceToHost);
    }}""")
    return sorted({each.kind for each in tv.run(path).findings if each.severity != "note"})


@pytest.mark.parametrize(
    ("bias", "kinds"),
    [
        ("b ? b[i] : 0", []),
        ("i < 4 && b != nullptr ? b[i] : 0", []),
        ("b[i]", ["invalid-pointer", "out-of-bounds"]),
    ],
)
def test_a_null_argument_is_a_fault_only_if_it_is_followed(tmp_path, bias, kinds):
    kernel = f"__global__ void k(float *a, float *b) {{ int i = threadIdx.x; a[i] = {bias}; }}"
    assert faults(tmp_path, kernel, "a, nullptr", 64) == kinds


@pytest.mark.parametrize(("last", "kinds"), [(7, []), (6, ["unwritten"])])
def test_a_flat_stencil_may_leave_an_equal_border(tmp_path, last, kinds):
    kernel = f"""__global__ void k(float *a, float *b) {{
        int x = threadIdx.x, y = threadIdx.y;
        if (x > 0 && y > 0 && x < 7 && y < {last}) a[y * 8 + x] = b[y * 8 + x - 1] + b[y * 8 + x + 1];
    }}"""
    assert faults(tmp_path, kernel, threads="dim3(8, 8)") == kinds


@pytest.mark.parametrize(("operator", "kinds"), [("+=", []), ("=", ["unwritten"])])
def test_an_update_may_leave_a_member_of_every_struct(tmp_path, operator, kinds):
    stores = " ".join(f"a[threadIdx.x].{member} {operator} 1;" for member in "xyz")
    assert faults(tmp_path, f"__global__ void k(float4 *a) {{ {stores} }}", "(float4 *)a", 16) == kinds


def test_a_member_may_be_updated_in_only_some_structs(tmp_path):
    kernel = "__global__ void k(float4 *a) { a[threadIdx.x].x += 1; if (threadIdx.x % 3) a[threadIdx.x].w += 1; }"
    assert faults(tmp_path, kernel, "(float4 *)a", 16) == []


@pytest.mark.parametrize(("lane", "kinds"), [(0, []), (1, ["uninitialized-read"])])
def test_one_lane_may_set_a_variable_for_all(tmp_path, lane, kinds):
    kernel = f"""__global__ void k(float *a, float *b) {{
        float first;
        if (threadIdx.x % 32 == 0) first = b[0];
        a[threadIdx.x] = __shfl_sync(0xffffffff, first, {lane});
    }}"""
    assert faults(tmp_path, kernel, threads=64) == kinds
