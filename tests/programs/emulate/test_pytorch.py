"""PyTorch takes seconds to import, so all of its tests are here."""

import copy
import gc

import numpy as np
import pytest
from numba import cuda

import threadviz as tv

torch = pytest.importorskip("torch")
cpp_extension = pytest.importorskip("torch.utils.cpp_extension")

CUDA = r"""
#include <torch/extension.h>
#include <c10/cuda/CUDAGuard.h>

__constant__ float offset;

template <class T> __global__ void add(const T *a, const T *b, T *c, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) c[i] = a[i] + GAIN * b[i] + offset;
}

__global__ void total(torch::PackedTensorAccessor32<float, 2> m, float *sums)
{
    atomicAdd(&sums[threadIdx.x], m[threadIdx.x][threadIdx.y]);
}

torch::Tensor checked(const torch::Tensor &a, torch::Tensor b, int blocks, int threads)
{
    TORCH_CHECK(a.is_cuda() && a.sizes() == b.sizes(), "a is ", a.sizes(), " on ", a.device());
    const at::cuda::OptionalCUDAGuard guard(device_of(a));
    auto c = torch::empty_like(a);
    AT_DISPATCH_FLOATING_TYPES_AND_HALF(a.scalar_type(), "add", ([&] {
        add<scalar_t><<<blocks, threads, 0, at::cuda::getCurrentCUDAStream()>>>(
            a.data_ptr<scalar_t>(), b.data_ptr<scalar_t>(), c.data_ptr<scalar_t>(), a.numel());
    }));
    C10_CUDA_KERNEL_LAUNCH_CHECK();
    return c;
}

void untyped(torch::Tensor a, int64_t b, torch::Tensor c)
{
    add<<<1, 32>>>((float *)a.data_ptr(), (float *)b, (float *)c.data_ptr(), c.numel());
}

std::vector<torch::Tensor> rows(torch::Tensor m, bool clear)
{
    auto sums = clear ? torch::zeros({m.size(0)}, m.options()) : torch::empty({m.size(0)}, m.options());
    total<<<1, dim3(m.size(0), m.size(1))>>>(m.packed_accessor32<float, 2>(), sums.data_ptr<float>());
    return {sums, m.t()};
}

void set_offset(float value) { cudaMemcpyToSymbol(offset, &value, sizeof value); }
"""
CPP = r"""
torch::Tensor checked(const torch::Tensor &a, torch::Tensor b, int blocks, int threads);
void untyped(torch::Tensor a, int64_t b, torch::Tensor c), set_offset(float value);
std::vector<torch::Tensor> rows(torch::Tensor m, bool clear);

std::tuple<torch::Tensor, double> host(torch::Tensor x, c10::optional<torch::Tensor> bias, std::string how)
{
    static torch::Tensor first = x.clone();
    if (how != "max") throw std::invalid_argument("no " + how);
    auto shape = x.sizes().vec();
    shape.push_back(1);
    torch::Tensor values, places, y = (x + first).view(shape).to(torch::kDouble);
    y[0] = bias ? bias->sum() : -y[0];
    std::tie(values, places) = y.max(0);
    std::cout << y.sizes() << " " << y.scalar_type() << std::endl;
    return {places, values.item<double>()};
}

void lacking(torch::Tensor x) { torch::fft::fft(x); }

#define BIND(name) m.def(#name, &name)
PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {
    m.doc() = "Tests";
    m.def("add", &checked, "Adds.", py::arg("a"), py::arg("b"), py::arg("blocks") = 2, py::arg("threads") = 4);
    BIND(untyped), BIND(rows);
    BIND(set_offset).def("host", torch::wrap_pybind_function(host));
    BIND(lacking);
}
"""


@pytest.fixture(scope="module")
def extension():
    with tv.emulate():
        return cpp_extension.load_inline("tests", CPP, CUDA, extra_cuda_cflags=["-O2 -DGAIN=10"])


@pytest.fixture
def run():
    with tv.emulate() as run:
        yield run


def numbers(*shape):
    return torch.arange(float(np.prod(shape)), device="cuda").view(shape)


def faults(run):
    return [(each.kind, each.array) for each in run.findings if each.severity != "note"]


def line_of(text):
    with open(__file__, encoding="utf-8") as lines:  # noqa: PTH123
        return next(number for number, line in enumerate(lines, 1) if text in line)


# Tensors


def test_tensors_stay_on_the_device_until_they_are_moved(run):
    x = torch.ones(2, dtype=torch.int8).cuda()
    assert (x.is_cuda, x.device, x.cuda() is x, torch.cuda.is_available()) == (True, torch.device("cuda:0"), True, True)
    assert f"{x + 1} {x[0]}" == "tensor([2, 2], device='cuda:0', dtype=torch.int8) 1"
    moved = [
        x.sort()[1],
        copy.deepcopy(x),
        torch.ones(2).to(x),
        x.new_zeros(1),
        x.cpu().type(torch.cuda.IntTensor),
        x[torch.tensor([0])],
    ]
    assert all(each.is_cuda for each in moved)
    assert not any(each.is_cuda for each in (x.cpu(), torch.zeros(2).copy_(x), torch.tensor([x[0]])))
    x.cpu().zero_()
    host = np.ones(2)
    torch.as_tensor(host, device="cuda").zero_()
    assert x.tolist() == host.tolist() == [1, 1]
    with torch.device("cuda"):
        assert torch.ones(1).is_cuda
    with pytest.raises(TypeError, match="can't convert cuda:0"):
        x.numpy()
    with pytest.raises(RuntimeError, match="same device"):
        x + torch.ones(2)
    with pytest.raises(RuntimeError, match="invalid device ordinal"):
        x.to("cuda:1")
    with pytest.raises(tv.UnsupportedError, match=r"torch\.compile"):
        torch.compile(abs)
    with pytest.raises(tv.UnsupportedError, match=r"torch\.cuda\.memory_summary"):
        torch.cuda.memory_summary()


def test_undo_gives_pytorch_back():
    def state():
        return torch.cuda.is_available, torch.Generator, cpp_extension.load, vars(torch.autograd.Function)["apply"]

    before = state()
    with tv.emulate():
        x = torch.rand(1, device="cuda", generator=torch.Generator(device="cuda"))
        assert isinstance(torch.default_generator, torch.Generator)
        torch.set_default_device("cuda")
        assert torch.ones(1).type() == "torch.cuda.FloatTensor"
    assert torch.ones(1).type() == "torch.FloatTensor"
    assert (state(), x.is_cuda, torch.overrides.has_torch_function([x])) == (before, False, False)


def test_a_module_and_a_backward_pass_are_on_the_device(run, extension):
    class Custom(torch.autograd.Function):
        forward = staticmethod(lambda _, x: (extension.add(x, x), x * 2))
        backward = staticmethod(lambda _, gradient, unused: extension.add(unused, gradient.contiguous()))

    layer, leaf = torch.nn.Linear(1, 8).to("cuda"), torch.ones(1, requires_grad=True)
    Custom.apply(layer(leaf.cuda()))[0].sum().backward()
    assert (layer.bias.grad.is_cuda, layer.bias.grad.tolist(), leaf.grad.is_cuda) == (True, [10] * 8, False)
    assert (run.launches, run.findings) == (2, [])


def test_numba_takes_tensors_on_the_device_and_knows_what_pytorch_has_set(run):
    @cuda.jit
    def increment(a):
        a[cuda.grid(1)] += 1

    x = torch.empty(4, device="cuda")
    x[:3] = 1
    increment[1, 3](x[:3])
    torch.add(x[:1], 5, out=x[3:])
    kept = cuda.as_cuda_array(x)[1:]
    del x
    gc.collect()
    increment[1, 3](kept)
    torch.as_tensor(kept, device="cuda").neg_()
    assert (kept.copy_to_host().tolist(), faults(run)) == ([-3, -3, -8], [])
    increment[1, 2](torch.empty(2, device="cuda"))
    assert faults(run) == [("uninitialized-read", "a")]
    with pytest.raises(ValueError, match="`a` is a tensor on the CPU"):
        increment[1, 2](torch.ones(2))


# Extensions


def test_a_right_wrapper_runs_clean_and_shares_its_variables(run, extension):
    x = numbers(8)
    assert str(extension.add(x, x)[:2]) == "tensor([ 0., 11.], device='cuda:0')"
    extension.set_offset(0.5)
    try:
        assert extension.add(x.double(), b=x.double(), blocks=1, threads=8)[:2].tolist() == [0.5, 11.5]
    finally:
        extension.set_offset(0)
    turned = x.view(2, 4).t()  # every tensor has the same order, and the wrapper asks for no shape
    assert torch.equal(extension.add(turned, turned), 11 * turned)
    sums, flipped = extension.rows(numbers(4, 6)[:2, ::2], True)  # noqa: FBT003
    assert (sums.tolist(), flipped.shape) == ([6, 24], (3, 2))
    assert (run.launches, faults(run)) == (4, [])


def test_host_code_computes_with_pytorch(run, extension, capsys):
    places, largest = extension.host(numbers(3), None, "max")
    assert (places.tolist(), places.is_cuda, largest, capsys.readouterr().out) == ([2], True, 4, "[3, 1] Double\n")
    assert extension.host(numbers(3) + 1, numbers(3), "max")[1] == 5
    with pytest.raises(ValueError, match="no mean"):
        extension.host(numbers(3), None, "mean")


@pytest.mark.parametrize(
    ("call", "error", "said"),
    [
        (lambda add, x: add(x.cpu(), x), RuntimeError, r"^a is \[8\] on cpu$"),
        (lambda add, x: add(x, x.double()), RuntimeError, "expected scalar type Float but found Double"),
        (lambda add, x: add(x.int(), x.int()), NotImplementedError, "\"add\" not implemented for 'Int'"),
        (lambda add, x: add(x, x, 1, 2000), RuntimeError, "CUDA error: invalid argument"),
        (lambda add, x: add(x, x, 1.0), TypeError, "`blocks` does not take this float"),
        (lambda add, x: add(x, 1), TypeError, "`b` does not take this int"),
        (lambda add, x: add(x.bfloat16(), x.bfloat16()), NotImplementedError, "not implemented for 'BFloat16'"),
    ],
)
def test_a_call_raises_what_pytorch_would(run, extension, call, error, said):
    with pytest.raises(error, match=said):
        call(extension.add, numbers(8))


def test_a_dispatch_serves_half(run, extension):
    x = numbers(8).half() / 3
    assert torch.equal(extension.add(x, x), x + 10 * x)


def test_a_short_grid_is_printed_although_pytorch_reads_the_holes(run, extension, capsys):
    x = numbers(10)
    assert not torch.allclose(extension.add(x, x), 11 * x)
    assert [(each.kind, each.count, each.line) for each in run.findings if each.severity != "note"] == [
        ("unwritten", 2, line_of("if (i < n) c[i]"))
    ]
    assert "threadviz: add<float>[2, 4]" in capsys.readouterr().err


def test_an_empty_tensor_is_unset(run, extension):
    extension.rows(numbers(2, 3), False)  # noqa: FBT003
    assert faults(run) == [("uninitialized-read", "sums")]
    assert f"`torch::empty` on line {line_of('auto sums =')}" in run.findings[0].hint
    assert "`torch::zeros`" in run.findings[0].hint


@pytest.mark.parametrize(
    ("given", "said"),
    [
        (lambda x: x.clone(), None),
        (lambda x: x.double(), "dtype float64 for `a`"),
        (lambda x: x.view(2, 3).t(), "not contiguous for `a`"),
        (lambda x: x.cpu(), "a tensor on the CPU for `a`"),
    ],
)
def test_what_pytorch_passes_silently_is_a_finding(run, extension, given, said):
    x = numbers(6)
    extension.untyped(given(x), x.data_ptr(), torch.zeros_like(x))
    pointers = [each for each in run.findings if each.kind == "invalid-pointer"]
    assert [(said in each.hint, each.line) for each in pointers] == [(True, line_of("add<<<1, 32>>>"))] * bool(said)
    assert said or not faults(run)


def test_what_is_not_covered_is_refused_by_name(run, extension):
    with pytest.raises(tv.UnsupportedError, match=r"PyTorch's C\+\+ API \(`at::fft`\)"):
        extension.lacking(numbers(2))
    with pytest.raises(tv.UnsupportedError, match="TORCH_LIBRARY"):
        cpp_extension.load_inline("ops", "TORCH_LIBRARY(ops, m) {}")
    with pytest.raises(RuntimeError, match="`f`, which `cpp_sources` does not declare"):
        cpp_extension.load_inline("ops", "", "void f() {}", functions=["f"])


def test_a_script_that_loads_files_is_checked(tmp_path):
    (tmp_path / "fill.cu").write_text(
        """#include <torch/extension.h>
        __global__ void fill(int *out) { out[threadIdx.x] = 7; printf("."); }
        torch::Tensor sevens(int n) {
            auto out = torch::empty({n}, torch::dtype(torch::kInt32).device(torch::kCUDA));
            fill<<<1, 3>>>(out.data_ptr<int>());
            return out;
        }
        PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("sevens", &sevens); }"""
    )
    (tmp_path / "main.py").write_text(
        "from torch.utils.cpp_extension import load\n"
        "sevens = load('fill', [__file__.replace('main.py', 'fill.cu')]).sevens\n"
        "print(sevens(3).shape[0])\nprint(sevens(2).tolist())\n"
    )
    run = tv.run(tmp_path / "main.py")
    assert run.output == "...3\n...[7, 7]\n"
    assert [(each.kind, each.file, each.line) for each in run.findings] == [
        ("out-of-bounds", str(tmp_path / "fill.cu"), 2)
    ]
