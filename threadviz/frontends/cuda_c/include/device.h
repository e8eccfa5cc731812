// What only a kernel has. A function without a body is lowered by its name.

extern const __device__ uint3 threadIdx, blockIdx;
extern const __device__ dim3 blockDim, gridDim;
#ifdef __TV_VARIABLE_WARP_SIZE  // see parsing/nvcc/strict.py
extern const __device__ int warpSize;
#else
constexpr int warpSize = 32;
#endif

__device__ void __syncthreads(), __syncwarp(unsigned mask = 0xffffffff);
__device__ int __syncthreads_count(int), __syncthreads_and(int), __syncthreads_or(int);
__device__ void __threadfence(), __threadfence_block(), __threadfence_system();
__device__ int __all_sync(unsigned mask, int), __any_sync(unsigned mask, int), __uni_sync(unsigned mask, int);
__device__ unsigned __ballot_sync(unsigned mask, int), __activemask();

#define __TV_SHUFFLES(T)                                                          \
    __device__ T __shfl_sync(unsigned mask, T, int lane, int width = 32);         \
    __device__ T __shfl_up_sync(unsigned mask, T, unsigned by, int width = 32);   \
    __device__ T __shfl_down_sync(unsigned mask, T, unsigned by, int width = 32); \
    __device__ T __shfl_xor_sync(unsigned mask, T, int bits, int width = 32);
__TV_SHUFFLES(int) __TV_SHUFFLES(unsigned) __TV_SHUFFLES(long) __TV_SHUFFLES(unsigned long)
__TV_SHUFFLES(long long) __TV_SHUFFLES(unsigned long long) __TV_SHUFFLES(float) __TV_SHUFFLES(double)
// Those of cooperative groups take any type.
template <class T> __device__ T __tv_shfl_sync(unsigned mask, T, int lane, int width);
template <class T> __device__ T __tv_shfl_up_sync(unsigned mask, T, unsigned by, int width);
template <class T> __device__ T __tv_shfl_down_sync(unsigned mask, T, unsigned by, int width);
template <class T> __device__ T __tv_shfl_xor_sync(unsigned mask, T, int bits, int width);

#define __TV_MATCHES(T)                                                    \
    __device__ unsigned __match_any_sync(unsigned mask, T);                \
    __TV_INLINE unsigned __match_all_sync(unsigned mask, T x, int *all) {  \
        *all = __match_any_sync(mask, x) == __ballot_sync(mask, 1);        \
        return *all ? mask : 0;                                            \
    }
__TV_MATCHES(int) __TV_MATCHES(unsigned) __TV_MATCHES(long) __TV_MATCHES(unsigned long)
__TV_MATCHES(long long) __TV_MATCHES(unsigned long long) __TV_MATCHES(float) __TV_MATCHES(double)

// These are made of shuffles, so that each value is followed into the result.
#define __TV_REDUCE(name, T, combined)                                                   \
    __TV_INLINE T __reduce_##name##_sync(unsigned mask, T x) {                           \
        unsigned lanes = __ballot_sync(mask, 1);                                         \
        T a = x;                                                                         \
        if (lanes == 0xffffffff) {                                                       \
            for (int bits = 16; bits; bits /= 2) { T b = __shfl_xor_sync(mask, a, bits); a = combined; } \
        } else {                                                                         \
            a = __shfl_sync(lanes, x, __ffs(lanes) - 1);                                 \
            for (unsigned left = lanes; left &= left - 1;) { T b = __shfl_sync(lanes, x, __ffs(left) - 1); a = combined; } \
        }                                                                                \
        return a;                                                                        \
    }
__TV_REDUCE(add, int, a + b) __TV_REDUCE(min, int, min(a, b)) __TV_REDUCE(max, int, max(a, b))
__TV_REDUCE(add, unsigned, a + b) __TV_REDUCE(min, unsigned, min(a, b)) __TV_REDUCE(max, unsigned, max(a, b))
__TV_REDUCE(and, unsigned, a & b) __TV_REDUCE(or, unsigned, a | b) __TV_REDUCE(xor, unsigned, a ^ b)

#define __TV_ATOMIC(op, T) __device__ T atomic##op(T *, T), atomic##op##_block(T *, T), atomic##op##_system(T *, T);
#define __TV_WORDS(op) __TV_ATOMIC(op, int) __TV_ATOMIC(op, unsigned) __TV_ATOMIC(op, unsigned long long)
#define __TV_SWAP(T) __device__ T atomicCAS(T *, T, T), atomicCAS_block(T *, T, T), atomicCAS_system(T *, T, T);
__TV_WORDS(Add) __TV_ATOMIC(Add, float) __TV_ATOMIC(Add, double)
__TV_ATOMIC(Sub, int) __TV_ATOMIC(Sub, unsigned)
__TV_WORDS(Exch) __TV_ATOMIC(Exch, float)
__TV_WORDS(Min) __TV_ATOMIC(Min, long long)
__TV_WORDS(Max) __TV_ATOMIC(Max, long long)
__TV_WORDS(And) __TV_WORDS(Or) __TV_WORDS(Xor)
__TV_ATOMIC(And, long long) __TV_ATOMIC(Or, long long) __TV_ATOMIC(Xor, long long)
__TV_ATOMIC(Inc, unsigned) __TV_ATOMIC(Dec, unsigned)
__TV_ATOMIC(Add, float2) __TV_ATOMIC(Add, float4)
__TV_SWAP(unsigned short) __TV_SWAP(int) __TV_SWAP(unsigned) __TV_SWAP(unsigned long long)

// No cache is modelled, so these are read as plain accesses.
#define __TV_LOAD(name) template <class T> __device__ T name(const T *);
#define __TV_STORE(name) template <class T> __device__ void name(T *, std::enable_if_t<true, T>);
__TV_LOAD(__ldg) __TV_LOAD(__ldca) __TV_LOAD(__ldcg) __TV_LOAD(__ldcs) __TV_LOAD(__ldlu) __TV_LOAD(__ldcv)
__TV_STORE(__stwb) __TV_STORE(__stcg) __TV_STORE(__stcs) __TV_STORE(__stwt)

__device__ void *memcpy(void *, const void *, unsigned long), *memset(void *, int, unsigned long);
namespace std { using ::memcpy, ::memset; }

__TV_INLINE void __nanosleep(unsigned) {}

extern "C" __TV_BOTH int printf(const char *, ...) __attribute__((format(printf, 1, 2)));
namespace std { using ::printf; }

__TV_BOTH void __threadviz_fail(const char *message);
__device__ void __threadviz_grid_sync();
#define __trap() __threadviz_fail("__trap()")
#ifdef __THREADVIZ_NO_ASSERT
#define assert(...) ((void)0)
#else
#define assert(...) ((__VA_ARGS__) ? (void)0 : __threadviz_fail(#__VA_ARGS__))
#endif
