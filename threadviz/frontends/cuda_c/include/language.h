// What nvcc knows without any #include, and the small parts of the standard headers that kernels use.
// Everything here spells its types out, because a typedef is left out where the source has its own.
#pragma clang system_header

#define __CUDACC__ 1
#define __NVCC__ 1
#define __CUDACC_VER_MAJOR__ 12
#define __CUDACC_VER_MINOR__ 0
#define CUDA_VERSION 12000
#define CUDART_VERSION 12000
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __host__ __attribute__((host))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define __managed__ __attribute__((device))
#define __forceinline__ inline
#define __grid_constant__
#ifdef __TV_LAUNCH_BOUNDS  // see parsing/nvcc/strict.py
constexpr long __tv_bound(long threads, long = 0, long = 0) { return threads > 0 ? threads : 0; }
#define __launch_bounds__(...) \
    __attribute__((annotate("launch bounds"))) __attribute__((launch_bounds(sizeof(char[::__tv_bound(__VA_ARGS__)]))))
#else
#define __launch_bounds__(...)
#endif
#define __maxnreg__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __builtin_align__(bytes) __align__(bytes)
#define __builtin_assume(...) ((void)0)
#define __assume(...) ((void)0)
#define __builtin_assume_aligned(pointer, ...) ((void *)(pointer))
#define __builtin_unreachable() __threadviz_fail("__builtin_unreachable()")
#define __builtin_memcpy memcpy
#define __builtin_memset memset
#define __TV_BOTH __host__ __device__

#define NULL __null
#define offsetof(type, member) __builtin_offsetof(type, member)
typedef unsigned long size_t;
typedef long ssize_t;
typedef long clock_t;
typedef long ptrdiff_t;
typedef long intptr_t;
typedef unsigned long uintptr_t;
typedef signed char int8_t;
typedef short int16_t;
typedef int int32_t;
typedef long int64_t;
typedef unsigned char uint8_t;
typedef unsigned short uint16_t;
typedef unsigned int uint32_t;
typedef unsigned long uint64_t;
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;
typedef unsigned char u_char;
typedef unsigned char u_int8_t;
typedef unsigned short u_int16_t;
typedef unsigned int u_int32_t;
typedef unsigned long u_int64_t;

#define CHAR_BIT 8
#define CHAR_MIN (-128)
#define CHAR_MAX 127
#define UCHAR_MAX 255
#define SHRT_MIN (-32768)
#define SHRT_MAX 32767
#define USHRT_MAX 65535
#define INT_MIN (-2147483647 - 1)
#define INT_MAX 2147483647
#define UINT_MAX 4294967295U
#define LONG_MIN (-LONG_MAX - 1)
#define LONG_MAX 9223372036854775807L
#define ULONG_MAX 18446744073709551615UL
#define LLONG_MIN (-LLONG_MAX - 1)
#define LLONG_MAX 9223372036854775807LL
#define ULLONG_MAX 18446744073709551615ULL
#define INT8_MIN CHAR_MIN
#define INT8_MAX CHAR_MAX
#define INT16_MIN SHRT_MIN
#define INT16_MAX SHRT_MAX
#define UINT8_MAX UCHAR_MAX
#define UINT16_MAX USHRT_MAX
#define INT32_MIN INT_MIN
#define INT32_MAX INT_MAX
#define UINT32_MAX UINT_MAX
#define INT64_MIN LONG_MIN
#define INT64_MAX LONG_MAX
#define UINT64_MAX ULONG_MAX
#define UINT32_C(n) n##U
#define INT64_C(n) n##L
#define UINT64_C(n) n##UL
#define SIZE_MAX ULONG_MAX
#define RAND_MAX INT_MAX
#define FLT_MIN __FLT_MIN__
#define FLT_MAX __FLT_MAX__
#define FLT_EPSILON __FLT_EPSILON__
#define DBL_MIN __DBL_MIN__
#define DBL_MAX __DBL_MAX__
#define DBL_EPSILON __DBL_EPSILON__
#define INFINITY __builtin_inff()
#define NAN __builtin_nanf("")
#define HUGE_VAL __builtin_inf()
#define HUGE_VALF INFINITY

namespace std {
using ::size_t, ::ptrdiff_t, ::intptr_t, ::uintptr_t;
using ::int8_t, ::int16_t, ::int32_t, ::int64_t, ::uint8_t, ::uint16_t, ::uint32_t, ::uint64_t;

template <class A, class B> struct is_same { static constexpr bool value = __is_same(A, B); };
template <class A, class B> constexpr bool is_same_v = __is_same(A, B);
template <class T> struct is_integral { static constexpr bool value = __is_integral(T); };
template <class T> constexpr bool is_integral_v = __is_integral(T);
template <class T> struct is_floating_point { static constexpr bool value = __is_floating_point(T); };
template <class T> constexpr bool is_floating_point_v = __is_floating_point(T);
template <bool, class T = void> struct enable_if {};
template <class T> struct enable_if<true, T> { using type = T; };
template <bool B, class T = void> using enable_if_t = typename enable_if<B, T>::type;
template <bool, class A, class B> struct conditional { using type = A; };
template <class A, class B> struct conditional<false, A, B> { using type = B; };
template <bool C, class A, class B> using conditional_t = typename conditional<C, A, B>::type;

template <class T> struct numeric_limits {
    static_assert(__is_arithmetic(T), "threadviz cannot trace `std::numeric_limits` of a type that is no plain number");
    static constexpr bool real = __is_floating_point(T), single = __is_same(T, float);
    static constexpr int digits = real ? (single ? 24 : 53) : __is_same(T, bool) ? 1 : 8 * sizeof(T) - __is_signed(T);
    static constexpr T max() { return real ? T(single ? FLT_MAX : DBL_MAX) : T(~0ULL >> (64 - 8 * sizeof(T) + __is_signed(T))); }
    static constexpr T lowest() { return real ? T(-max()) : __is_signed(T) ? T(-max() - 1) : T(0); }
    static constexpr T min() { return real ? T(single ? FLT_MIN : DBL_MIN) : lowest(); }
    static constexpr T epsilon() { return real ? T(single ? FLT_EPSILON : DBL_EPSILON) : T(0); }
    static constexpr T infinity() { return real ? T(INFINITY) : T(0); }
    static constexpr T quiet_NaN() { return real ? T(NAN) : T(0); }
};

template <class T> constexpr T min(T a, T b) { return b < a ? b : a; }
template <class T> constexpr T max(T a, T b) { return a < b ? b : a; }
template <class T> constexpr T clamp(T x, T low, T high) { return x < low ? low : high < x ? high : x; }
}
