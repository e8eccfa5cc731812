// Blocks, and tiles of up to one warp, in terms of device.h.

namespace cooperative_groups {

struct thread_block {
    static __device__ void sync() { __syncthreads(); }
    static __device__ unsigned thread_rank() { return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x; }
    static __device__ unsigned num_threads() { return blockDim.x * blockDim.y * blockDim.z; }
    static __device__ unsigned size() { return num_threads(); }
    static __device__ dim3 group_index() { return dim3(blockIdx.x, blockIdx.y, blockIdx.z); }
    static __device__ dim3 thread_index() { return dim3(threadIdx.x, threadIdx.y, threadIdx.z); }
    static __device__ dim3 dim_threads() { return blockDim; }
    static __device__ dim3 group_dim() { return blockDim; }
};
__TV_INLINE thread_block this_thread_block() { return {}; }

struct grid_group {
    static __device__ void sync() { __threadviz_grid_sync(); }
    static __device__ unsigned long long block_rank() { return (1ULL * blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x; }
    static __device__ unsigned long long num_blocks() { return 1ULL * gridDim.x * gridDim.y * gridDim.z; }
    static __device__ unsigned long long thread_rank() { return block_rank() * thread_block::size() + thread_block::thread_rank(); }
    static __device__ unsigned long long num_threads() { return num_blocks() * thread_block::size(); }
    static __device__ unsigned long long size() { return num_threads(); }
};
__TV_INLINE grid_group this_grid() { return {}; }

// The first lane of this thread's tile, and all its lanes.
__TV_INLINE unsigned __tv_first(unsigned size) { return thread_block::thread_rank() & 31 & ~(size - 1); }
__TV_INLINE unsigned __tv_mask(unsigned size) { return 0xffffffff >> (32 - size) << __tv_first(size); }

template <unsigned Size, class Parent = void> struct thread_block_tile {
    static_assert(Size <= 32, "threadviz cannot trace a tile of more than one warp");
    unsigned parent_size;
    template <class Other> __device__ operator thread_block_tile<Size, Other>() const { return {parent_size}; }
    static __device__ unsigned mask() { return Size == 32 ? 0xffffffff : __tv_mask(Size); }
    static __device__ void sync() { __syncwarp(mask()); }
    static __device__ unsigned thread_rank() { return thread_block::thread_rank() % Size; }
    static constexpr unsigned num_threads() { return Size; }
    static constexpr unsigned size() { return Size; }
    __device__ unsigned meta_group_rank() const { return thread_block::thread_rank() % parent_size / Size; }
    __device__ unsigned meta_group_size() const { return (parent_size + Size - 1) / Size; }
    template <class T> static __device__ T shfl(T x, int lane) { return __tv_shfl_sync(mask(), x, lane, Size); }
    template <class T> static __device__ T shfl_up(T x, unsigned by) { return __tv_shfl_up_sync(mask(), x, by, Size); }
    template <class T> static __device__ T shfl_down(T x, unsigned by) { return __tv_shfl_down_sync(mask(), x, by, Size); }
    template <class T> static __device__ T shfl_xor(T x, unsigned bits) { return __tv_shfl_xor_sync(mask(), x, bits, Size); }
    static __device__ int any(int vote) { return __any_sync(mask(), vote); }
    static __device__ int all(int vote) { return __all_sync(mask(), vote); }
    static __device__ unsigned ballot(int vote) { return (__ballot_sync(mask(), vote) & mask()) >> __tv_first(Size); }
    template <class T> static __device__ unsigned match_any(T x) { return __match_any_sync(mask(), x) >> __tv_first(Size); }
    template <class T> static __device__ unsigned match_all(T x, int &all) { return __match_all_sync(mask(), x, &all) >> __tv_first(Size); }
};
template <unsigned Size, class Parent> __device__ thread_block_tile<Size> tiled_partition(const Parent &parent) {
    return {parent.size()};
}

// A block, or a tile whose size is known only at run time.
struct thread_group {
    unsigned tile;  // 0 for the whole block
    __device__ explicit thread_group(unsigned tile) : tile(tile) {}
    __device__ thread_group(const thread_block &) : tile(0) {}
    template <unsigned Size, class Parent> __device__ thread_group(const thread_block_tile<Size, Parent> &) : tile(Size) {}
    __device__ void sync() const { if (tile) __syncwarp(__tv_mask(tile)); else __syncthreads(); }
    __device__ unsigned num_threads() const { return tile ? tile : thread_block::size(); }
    __device__ unsigned size() const { return num_threads(); }
    __device__ unsigned thread_rank() const { return thread_block::thread_rank() & (tile - 1); }
};
__TV_INLINE thread_group tiled_partition(const thread_group &, unsigned size) {
    if (size == 0 || size > 32 || (size & (size - 1))) __threadviz_fail("a tile's size is a power of two, up to 32");
    return thread_group(size);
}

template <class Group> __device__ void sync(const Group &group) { group.sync(); }
template <class Group> __device__ void synchronize(const Group &group) { group.sync(); }

template <class T> struct plus { __device__ T operator()(T a, T b) const { return a + b; } };
template <class T> struct less { __device__ T operator()(T a, T b) const { return b < a ? b : a; } };
template <class T> struct greater { __device__ T operator()(T a, T b) const { return a < b ? b : a; } };
template <class T> struct bit_and { __device__ T operator()(T a, T b) const { return a & b; } };
template <class T> struct bit_or { __device__ T operator()(T a, T b) const { return a | b; } };
template <class T> struct bit_xor { __device__ T operator()(T a, T b) const { return a ^ b; } };

template <class Tile, class T, class Op> __device__ T reduce(const Tile &tile, T x, Op op) {
    for (unsigned bits = Tile::size() / 2; bits; bits /= 2) x = op(x, tile.shfl_xor(x, bits));
    return x;
}
template <class Tile, class T, class Op = plus<T>> __device__ T inclusive_scan(const Tile &tile, T x, Op op = Op()) {
    for (unsigned by = 1; by < Tile::size(); by *= 2) {
        T before = tile.shfl_up(x, by);
        if (tile.thread_rank() >= by) x = op(before, x);
    }
    return x;
}
template <class Tile, class T, class Op = plus<T>> __device__ T exclusive_scan(const Tile &tile, T x, Op op = Op()) {
    T before = tile.shfl_up(inclusive_scan(tile, x, op), 1);
    return tile.thread_rank() ? before : T();
}
}
