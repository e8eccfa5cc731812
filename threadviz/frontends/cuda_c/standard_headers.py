"""The headers that come with nvcc on Linux. None is read, but `__has_include` finds them."""

_C = """assert complex ctype errno fenv float inttypes iso646 limits locale math setjmp signal stdalign stdarg stdbool
    stddef stdint stdio stdlib string tgmath time uchar wchar wctype"""
_CPP = """algorithm any array atomic barrier bit bitset charconv chrono codecvt compare complex concepts
    condition_variable coroutine deque exception execution filesystem format forward_list fstream functional future
    initializer_list iomanip ios iosfwd iostream istream iterator latch limits list locale map memory memory_resource
    mutex new numbers numeric optional ostream queue random ranges ratio regex scoped_allocator semaphore set
    shared_mutex source_location span sstream stack stdexcept stop_token streambuf string string_view syncstream
    system_error thread tuple type_traits typeindex typeinfo unordered_map unordered_set utility valarray variant vector
    version"""
_SYSTEM = """alloca bits/stdc++ dirent dlfcn fcntl getopt libgen malloc memory omp pthread sched semaphore stdatomic
    strings sys/ioctl sys/mman sys/param sys/resource sys/socket sys/stat sys/time sys/times sys/types sys/wait termios
    unistd"""
_TOOLKIT = """builtin_types cooperative_groups cuComplex cublasLt cublas_v2 cublas cuda cuda_bf16 cuda_fp16 cuda_fp8
    cuda_occupancy cuda_pipeline cuda_profiler_api cuda_runtime cuda_runtime_api cufft curand curand_kernel cusolverDn
    cusparse device_atomic_functions device_functions device_launch_parameters device_types driver_types helper_cuda
    helper_math math_constants math_functions mma npp nvrtc vector_functions vector_types driver_functions host_defines
    nvToolsExt cuda_device_runtime_api sm_20_atomic_functions sm_60_atomic_functions texture_fetch_functions
    channel_descriptor common_functions cuda_awbarrier cuda_awbarrier_primitives cuda_fp4 cuda_fp6
    cuda_pipeline_primitives cuda_stdint cudaTypedefs curand_normal curand_philox4x32_x curand_uniform
    device_double_functions library_types sm_20_intrinsics sm_30_intrinsics sm_32_atomic_functions sm_32_intrinsics
    sm_35_atomic_functions sm_35_intrinsics sm_61_intrinsics surface_types texture_types"""
_TOOLKIT_FOLDERS = ("cooperative_groups/", "cub/", "cuda/", "nv/", "nvtx3/", "thrust/")

_OF_COMPILER = {
    *(f"{name}.h" for name in f"{_C} {_SYSTEM}".split()),
    *(f"c{name}" for name in _C.split()),
    *_CPP.split(),
}
_OF_TOOLKIT = {f"{name}.h" for name in _TOOLKIT.split()}


def is_toolkit_header(name: str) -> bool:
    """Whether the CUDA toolkit, or its samples, have a header of this name."""
    return name in _OF_TOOLKIT or (name.startswith(_TOOLKIT_FOLDERS) and ".." not in name)


def is_standard_header(name: str) -> bool:
    """Whether nvcc finds a header of this name without being told where."""
    return name in _OF_COMPILER or is_toolkit_header(name)


def is_sample_helper(name: str) -> bool:
    """Whether this is one of the headers for host code that NVIDIA's samples share, and that `native` brings."""
    return name.rpartition("/")[2] in ("helper_functions.h", "helper_timer.h", "helper_string.h")
