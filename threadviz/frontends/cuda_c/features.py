"""What threadviz lacks, by the names that code uses for it.

None of these names is declared, so each first shows as a compiler's error that quotes it. The values are patterns.
A name that could well be the user's own counts only as CUDA uses it: `y0(`, `cub:`, `texture<`, or `<matrix_a` for
the first of a template's arguments. A member of a namespace or a class may have that before it, as in `std::array`.
"""

import re
from collections.abc import Mapping

_ROUNDED = r"_r[duz]"
_GROUPS = r"cooperative_groups::(?:\w+::)?"

KERNEL_FEATURES = {
    "textures and surfaces": r"(?:texture|surface)<|tex(?:[123]D|Cubemap)(?:Layered)?(?:Lod|Grad|fetch|gather)?"
    r"|surf(?:[123]D|Cubemap)(?:Layered)?(?:read|write)|(?:cuda|CU)\w+Object(?:_t)?",
    "tensor cores": r"nvcuda|wmma|(?:load|store)_matrix_sync|b?mma_sync|fill_fragment|fragment<|__float_to_tf32"
    r"|<(?:matrix_[ab]|accumulator)",
    "floats of under 16 bits": r"__nv_fp[468]\w*|__nv_cvt_\w+|__nv_saturation_t|__NV_(?:E\dM\d|SATFINITE|NOSAT)"
    r"|Float8_e\w+",
    "the bits of PyTorch's floats": r"at::(?:Half|BFloat16)::(?:x|from_bits)",
    "floats of 128 bits": r"__nv_fp128_\w+",
    "grid sync and clusters": r"this_multi_grid|this_cluster|cluster_group|multi_grid_group|__cluster\w+"
    r"|__threadfence_cluster|__is(?:Cta|Cluster)Shared",
    "asynchronous copies": r"memcpy_async|__pipeline_(?:memcpy_async|commit|wait_prior|arrive_on)|__nv_memcpy_async\w+"
    rf"|{_GROUPS}wait(?:_prior)?|CUtensorMap",
    "barriers for a part of a block": r"__mbarrier_\w+|__barrier_sync(?:_count)?",
    "this part of cooperative groups": r"coalesced_(?:group|threads)|(?:labeled|binary)_partition|invoke_one\w*"
    r"|(?:reduce|(?:in|ex)clusive_scan)_(?:update|store)\w*|this_thread\("
    rf"|{_GROUPS}(?:barrier_(?:arrive|wait)|arrival_token|is_valid|dim_(?:blocks|clusters)|(?:block|cluster)_index"
    r"|cluster_rank|num_clusters|group_(?:dim|size)|thread_rank|get_type|experimental)",
    "a tile of more than one warp": r"block_tile_memory",
    "Thrust": r"thrust",
    "CUB": r"cub[:;]|(?:Block|Warp)(?:Reduce|Scan|Load|Store|Exchange|Histogram|(?:Radix|Merge)Sort|Discontinuity)<",
    "CUTLASS": r"cutlass[:;]|cute[:;]",
    "libcu++": r"cuda[:;]|NV_IF_(?:ELSE_)?TARGET|NV_(?:IS|PROVIDES)_\w+",
    "cuRAND": r"curand\w*|skipahead\w*\(",
    "memory allocation in a kernel": r"(?:malloc|free|alloca)\(|__nv_aligned_device_malloc",
    "the GPU's clock": r"clock\(|clock64",
    "the debugger and the profiler": r"__brkpt|__prof_trigger|__pm[0-3]",
    "directed rounding": rf"__[fd]?(?:add|sub|mul|div|rcp|sqrt|fma|fmaf|fmaf_ieee){_ROUNDED}"
    rf"|__(?:u?int|u?ll|double)2(?:float|double){_ROUNDED}",
    "arithmetic on the parts of a word": r"__v(?:abs(?:ss)?|neg(?:ss)?|(?:add|sub)(?:[su]s)?|haddu"
    r"|(?:avg|absdiff|sad|max|min)[su]|(?:cmp|set)(?:eq|ne|[gl][et][su]))[24]|__dp2a_(?:lo|hi)"
    r"|__vi(?:add|b)?m(?:ax|in)3?_[su](?:32|16x2)(?:_relu)?|__f(?:add|mul|fma)2_r[nduz]",
    "a question about an address space": r"__is(?:Global|Shared|Constant|Local|GridConstant)|__cvta_\w+_to_\w+"
    r"|__nv_associate_access_property",
    "atomics with a memory order": r"__nv_atomic_\w+|__NV_(?:ATOMIC|THREAD_SCOPE)_\w+",
    "a vector type of CUDA 13": r"(?:make_)?(?:u?long|u?longlong|double)4_(?:16|32)a",
    "the CUDA runtime in a kernel (dynamic parallelism)": r"cuda[A-Z]\w+",
    "this mathematical function": r"(?:std::)?(?:[jy][01n]|cyl_bessel_i[01]|erf(?:c?inv|cx)|normcdfinv|ilogb"
    r"|scalbln|remquo|r?norm(?:4d)?|fdivide)f?\(|__(?:finite|isfinite|signbit|isnan|isinf)[fdl]?",
    "this constant": r"CUDART_[A-Z\d_]+",
    "this intrinsic": r"__fns|__nv_bswap(?:16|32|64)|syncthreads_(?:count|and|or)",
    "this part of the standard library": r"std::(?:array|pair|make_pair|tuple|tie|bit_cast|move|forward|swap|declval"
    r"|(?:make_)?index_sequence|common_type(?:_t)?|complex|byte|nullptr_t)",
}

_CUDA_FEATURES = {
    "a CUDA library": r"(?:(?i:cu(?:blas|fft|rand|sparse|solver|dnn))|npp|nccl|nvtx|nvrtc)\w*|thrust|cub",
    "CUDA graphs": r"cudaGraph\w*|cudaStream(?:Begin|End)Capture",
    "the CUDA driver API": r"cu[A-Z]\w+|CU[a-z]+",
    "textures and surfaces": r"cuda(?:Array|Texture|Surface|Resource|ChannelFormat|BindTexture)\w*|texture",
    "this part of the CUDA runtime": r"cuda[A-Z]\w+",
}

NATIVE_FEATURES = {
    "files": r"f?(?:open|close|read|write)|f(?:scanf|seek|tell|getc|ilesystem)|remove|mkdir|mmap|[io]?fstream",
    "other processes or the environment": r"system|popen|fork|exec[lv]\w*|kill|[gs]etenv",
    "the network": r"socket|connect|getaddrinfo|gethostbyname|sockaddr\w*|MPI_\w+",
    "host threads": r"pthread_\w+|omp_\w+",
    "this part of the standard library": (
        r"string|stringstream|map|set|mt19937|random_device|unordered_\w+|qsort|sscanf|str[a-z]{3,4}|getopt|perror"
    ),
}
"""What host code has only if the machine's compiler builds it."""

# Host code may use these parts of a kernel's language too. The rest of that table has names of the C library.
_ALSO_ON_HOST = ("textures and surfaces", "tensor cores", "floats of under 16 bits", "libcu++")
LACKING_FEATURES = _CUDA_FEATURES | {feature: KERNEL_FEATURES[feature] for feature in _ALSO_ON_HOST}
"""What host code lacks, whichever way it is run."""


def feature_of(name: str, features: Mapping[str, str], code: str, scope: str = "") -> str | None:
    """Which of the features an undeclared name belongs to, going by how `code` uses it.

    >>> feature_of("y0", KERNEL_FEATURES, "a[i] = y0(x);"), feature_of("y0", KERNEL_FEATURES, "a[i] = y0 + 1;")
    ('this mathematical function', None)
    """
    uses = {name + following for following in ("", *re.findall(rf"\b{name}\s*([(:;<])", code))}
    if re.search(rf"<\s*{name}\s*,", code):
        uses.add(f"<{name}")
    uses |= {f"{scope}::{use}" for use in uses if scope}
    return next((feature for feature, names in features.items() if any(re.fullmatch(names, use) for use in uses)), None)


def lacking_feature(name: str, code: str = "") -> str | None:
    """The part of CUDA that an undeclared name belongs to, if host code lacks that whichever way it is run.

    >>> lacking_feature("cublasSgemm"), lacking_feature("fopen")
    ('a CUDA library', None)
    """
    return feature_of(name, LACKING_FEATURES, code)
