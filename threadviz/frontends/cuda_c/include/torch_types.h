// The part of PyTorch's headers that kernels use too. Its three namespaces are one here.

#define C10_WARP_SIZE 32
#define C10_HOST_DEVICE __host__ __device__
#define C10_DEVICE __device__
#define C10_RESTRICT __restrict__
#define C10_LAUNCH_BOUNDS_1(threads) __launch_bounds__(threads)
#define C10_LAUNCH_BOUNDS_2(threads, blocks) __launch_bounds__(threads, blocks)
#define CUDA_KERNEL_ASSERT(condition) assert(condition)

namespace at {
enum class ScalarType : signed char {
    Byte, Char, Short, Int, Long, Half, Float, Double, ComplexFloat = 9, ComplexDouble, Bool, BFloat16 = 15
};

// Like the types of halves.h, these are read as numbers. They convert only to `float`, and mix with other numbers.
#define __TV_MIXED(H, T, Result, op) \
    friend __TV_BOTH Result operator op(H, T); friend __TV_BOTH Result operator op(T, H);
#define __TV_MIXING(H, op) \
    __TV_MIXED(H, float, float, op) __TV_MIXED(H, double, double, op) __TV_MIXED(H, int, H, op) __TV_MIXED(H, long, H, op)
#define __TV_TORCH_NUMBER(H, OfCuda, member)                                                      \
    struct H {                                                                                    \
        H() = default;                                                                            \
        __TV_BOTH H(float);                                                                       \
        __TV_BOTH H(const OfCuda &);                                                              \
        __TV_BOTH operator float() const;                                                         \
        __TV_BOTH operator OfCuda() const;                                                        \
        __TV_OPERATORS(H) __TV_MIXING(H, +) __TV_MIXING(H, -) __TV_MIXING(H, *) __TV_MIXING(H, /) \
      private:                                                                                    \
        unsigned short member;                                                                    \
    };
__TV_TORCH_NUMBER(Half, __half, __tv_float16)
__TV_TORCH_NUMBER(BFloat16, __nv_bfloat16, __tv_bfloat16)

template <class T> using opmath_type = std::conditional_t<__is_same(T, Half) || __is_same(T, BFloat16), float, T>;
template <class T> struct __tv_summed { using type = std::conditional_t<__is_integral(T), long, opmath_type<T>>; };
template <class T, bool is_cuda> using acc_type = typename __tv_summed<T>::type;
template <class T> constexpr T ceil_div(T a, T b) { return (a + b - 1) / b; }

template <class T> struct DefaultPtrTraits {};
template <class T> struct RestrictPtrTraits {};

// The axes are members, not arrays, so that an accessor stays in registers.
template <class I, unsigned long N> struct __tv_axes {
    I size, stride;
    __tv_axes<I, N - 1> rest;
    __TV_BOTH I size_of(long axis) const { return axis ? rest.size_of(axis - 1) : size; }
    __TV_BOTH I stride_of(long axis) const { return axis ? rest.stride_of(axis - 1) : stride; }
};
template <class I> struct __tv_axes<I, 1> {
    I size, stride;
    __TV_BOTH I size_of(long) const { return size; }
    __TV_BOTH I stride_of(long) const { return stride; }
};

template <class T, unsigned long N, template <class> class Traits = DefaultPtrTraits, class I = long>
struct TensorAccessor {
    T *data_;
    __tv_axes<I, N> axes;
    __TV_BOTH T *data() const { return data_; }
    __TV_BOTH I size(I axis) const { return axes.size_of(axis); }
    __TV_BOTH I stride(I axis) const { return axes.stride_of(axis); }
    __TV_BOTH TensorAccessor<T, N - 1, Traits, I> operator[](I i) const { return {data_ + i * axes.stride, axes.rest}; }
};
template <class T, template <class> class Traits, class I> struct TensorAccessor<T, 1, Traits, I> {
    T *data_;
    __tv_axes<I, 1> axes;
    __TV_BOTH T *data() const { return data_; }
    __TV_BOTH I size(I) const { return axes.size; }
    __TV_BOTH I stride(I) const { return axes.stride; }
    __TV_BOTH T &operator[](I i) const { return data_[i * axes.stride]; }
};
#define __TV_ACCESSOR template <class T, unsigned long N, template <class> class Traits = DefaultPtrTraits
__TV_ACCESSOR, class I = long> using GenericPackedTensorAccessor = TensorAccessor<T, N, Traits, I>;
__TV_ACCESSOR, class I = long> using PackedTensorAccessor = TensorAccessor<T, N, Traits, I>;
__TV_ACCESSOR> using PackedTensorAccessor32 = TensorAccessor<T, N, Traits, int>;
__TV_ACCESSOR> using PackedTensorAccessor64 = TensorAccessor<T, N, Traits, long>;
}
namespace c10 = at;
namespace torch = at;

#define __TV_LIMITS(H, largest, smallest, step)                      \
    template <> struct std::numeric_limits<at::H> {                  \
        static __TV_BOTH at::H max() { return largest; }             \
        static __TV_BOTH at::H lowest() { return -largest; }         \
        static __TV_BOTH at::H min() { return smallest; }            \
        static __TV_BOTH at::H epsilon() { return step; }            \
        static __TV_BOTH at::H infinity() { return INFINITY; }       \
        static __TV_BOTH at::H quiet_NaN() { return NAN; }           \
    };
__TV_LIMITS(Half, 0x1.ffcp15f, 0x1p-14f, 0x1p-10f) __TV_LIMITS(BFloat16, 0x1.fep127f, 0x1p-126f, 0x1p-7f)

__device__ at::Half atomicAdd(at::Half *, at::Half);
__device__ at::BFloat16 atomicAdd(at::BFloat16 *, at::BFloat16);
template <class T, class V> __device__ T gpuAtomicAdd(T *address, V value) { return atomicAdd(address, T(value)); }
