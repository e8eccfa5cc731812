// A function without a body is lowered by its name. The others are inlined like the user's own.

#define M_E 2.7182818284590452354
#define M_LOG2E 1.4426950408889634074
#define M_LN2 0.69314718055994530942
#define M_LN10 2.30258509299404568402
#define M_PI 3.14159265358979323846
#define M_PI_2 1.57079632679489661923
#define M_PI_4 0.78539816339744830962
#define M_1_PI 0.31830988618379067154
#define M_2_PI 0.63661977236758134308
#define M_2_SQRTPI 1.12837916709551257390
#define M_SQRT2 1.41421356237309504880
#define M_SQRT1_2 0.70710678118654752440
#define CUDART_PI M_PI
#define CUDART_PI_F 3.141592654f
#define CUDART_INF HUGE_VAL
#define CUDART_INF_F INFINITY
#define CUDART_NAN_F NAN

// Integers, and a mix of types, are computed with as doubles. nvcc mostly has that for the host only, and
// parsing/nvcc/calls.py knows these templates by their result.
template <class... T> using __tv_double = std::enable_if_t<(__is_arithmetic(T) && ...), double>;

#define __TV_REAL1(name)                                                          \
    __TV_BOTH float name##f(float);                                               \
    __TV_BOTH float name(float);                                                  \
    __TV_BOTH double name(double);                                                \
    template <class T> __TV_BOTH __tv_double<T> name(T);                          \
    namespace std { using ::name, ::name##f; }
#define __TV_REAL2(name)                                                          \
    __TV_BOTH float name##f(float, float);                                        \
    __TV_BOTH float name(float, float);                                           \
    __TV_BOTH double name(double, double);                                        \
    template <class A, class B> __TV_BOTH __tv_double<A, B> name(A, B);           \
    namespace std { using ::name, ::name##f; }
#define __TV_TEST(name)                                                           \
    __TV_BOTH bool name(float);                                                   \
    __TV_BOTH bool name(double);                                                  \
    namespace std { using ::name; }

__TV_REAL1(sin) __TV_REAL1(cos) __TV_REAL1(tan) __TV_REAL1(asin) __TV_REAL1(acos) __TV_REAL1(atan)
__TV_REAL1(sinh) __TV_REAL1(cosh) __TV_REAL1(tanh) __TV_REAL1(asinh) __TV_REAL1(acosh) __TV_REAL1(atanh)
__TV_REAL1(exp) __TV_REAL1(exp2) __TV_REAL1(exp10) __TV_REAL1(expm1) __TV_REAL1(sinpi) __TV_REAL1(cospi)
__TV_REAL1(log) __TV_REAL1(log2) __TV_REAL1(log10) __TV_REAL1(log1p) __TV_REAL1(logb)
__TV_REAL1(sqrt) __TV_REAL1(rsqrt) __TV_REAL1(cbrt) __TV_REAL1(rcbrt)
__TV_REAL1(erf) __TV_REAL1(erfc) __TV_REAL1(normcdf) __TV_REAL1(tgamma) __TV_REAL1(lgamma)
__TV_REAL1(fabs) __TV_REAL1(floor) __TV_REAL1(ceil) __TV_REAL1(trunc) __TV_REAL1(rint) __TV_REAL1(nearbyint)
__TV_REAL1(round)
__TV_REAL2(pow) __TV_REAL2(atan2) __TV_REAL2(hypot) __TV_REAL2(copysign) __TV_REAL2(fmod) __TV_REAL2(remainder)
__TV_REAL2(nextafter) __TV_REAL2(fmin) __TV_REAL2(fmax) __TV_REAL2(fdim)
__TV_TEST(isnan) __TV_TEST(isinf) __TV_TEST(isfinite) __TV_TEST(signbit)

__TV_BOTH float fmaf(float, float, float), fma(float, float, float), ldexpf(float, int), ldexp(float, int), abs(float);
__TV_BOTH double fma(double, double, double), ldexp(double, int), abs(double);
template <class A, class B, class C> __TV_BOTH __tv_double<A, B, C> fma(A, B, C);
__TV_BOTH int abs(int);
__TV_BOTH long abs(long), labs(long);
__TV_BOTH long long abs(long long), llabs(long long);
namespace std { using ::fma, ::fmaf, ::ldexp, ::abs; }

// Templates, so that a source's own `min` and `max` are preferred.
template <class A, class B, class = __tv_double<decltype(+A()), decltype(+B())>> __TV_BOTH decltype(A() + B()) min(A, B);
template <class A, class B, class = __tv_double<decltype(+A()), decltype(+B())>> __TV_BOTH decltype(A() + B()) max(A, B);

__device__ int __popc(unsigned), __popcll(unsigned long long), __clz(int), __clzll(long long);
__device__ int __ffs(int), __ffsll(long long), __float_as_int(float);
__device__ unsigned __brev(unsigned), __float_as_uint(float);
__device__ unsigned long long __brevll(unsigned long long);
__device__ float __int_as_float(int), __uint_as_float(unsigned);
__device__ long long __double_as_longlong(double);
__device__ double __longlong_as_double(long long);

#define __TV_INLINE __device__ inline
__TV_INLINE unsigned umin(unsigned a, unsigned b) { return min(a, b); }
__TV_INLINE unsigned umax(unsigned a, unsigned b) { return max(a, b); }
__TV_BOTH inline long lroundf(float x) { return roundf(x); }
__TV_BOTH inline long lround(double x) { return round(x); }
__TV_BOTH inline long lrintf(float x) { return rintf(x); }
__TV_BOTH inline long lrint(double x) { return rint(x); }
__TV_BOTH inline void sincosf(float x, float *s, float *c) { *s = sinf(x); *c = cosf(x); }
__TV_BOTH inline void sincos(double x, double *s, double *c) { *s = sin(x); *c = cos(x); }
__TV_BOTH inline double frexp(double x, int *power) {
    int found = x == 0 || !isfinite(x) ? 0 : (int)logb(x) + 1;
    return ldexp(x, -(*power = found));
}
__TV_BOTH inline float frexp(float x, int *power) { return frexp((double)x, power); }
__TV_BOTH inline float frexpf(float x, int *power) { return frexp(x, power); }
__TV_BOTH inline float modff(float x, float *whole) { *whole = truncf(x); return copysignf(isinf(x) ? 0 : x - truncf(x), x); }
__TV_BOTH inline double modf(double x, double *whole) { *whole = trunc(x); return copysign(isinf(x) ? 0 : x - trunc(x), x); }

// A GPU's fast functions are less exact than these.
__TV_INLINE float __expf(float x) { return expf(x); }
__TV_INLINE float __exp10f(float x) { return exp10f(x); }
__TV_INLINE float __logf(float x) { return logf(x); }
__TV_INLINE float __log2f(float x) { return log2f(x); }
__TV_INLINE float __log10f(float x) { return log10f(x); }
__TV_INLINE float __sinf(float x) { return sinf(x); }
__TV_INLINE float __cosf(float x) { return cosf(x); }
__TV_INLINE float __tanf(float x) { return tanf(x); }
__TV_INLINE void __sincosf(float x, float *s, float *c) { sincosf(x, s, c); }
__TV_INLINE float __powf(float x, float y) { return powf(x, y); }
__TV_INLINE float __fdividef(float x, float y) { return x / y; }
__TV_INLINE float fdividef(float x, float y) { return x / y; }

__TV_INLINE float __saturatef(float x) { return fminf(fmaxf(x, 0), 1); }
__TV_INLINE float __fadd_rn(float x, float y) { return x + y; }
__TV_INLINE float __fsub_rn(float x, float y) { return x - y; }
__TV_INLINE float __fmul_rn(float x, float y) { return x * y; }
__TV_INLINE float __fdiv_rn(float x, float y) { return x / y; }
__TV_INLINE float __fmaf_rn(float x, float y, float z) { return fmaf(x, y, z); }
__TV_INLINE float __frcp_rn(float x) { return 1 / x; }
__TV_INLINE float __fsqrt_rn(float x) { return sqrtf(x); }
__TV_INLINE float __frsqrt_rn(float x) { return rsqrtf(x); }
__TV_INLINE int __mul24(int x, int y) { return (x << 8 >> 8) * (y << 8 >> 8); }
__TV_INLINE unsigned __umul24(unsigned x, unsigned y) { return (x & 0xffffff) * (y & 0xffffff); }
__TV_INLINE int __mulhi(int x, int y) { return (long long)x * y >> 32; }
__TV_INLINE unsigned __umulhi(unsigned x, unsigned y) { return (unsigned long long)x * y >> 32; }
__TV_INLINE unsigned __sad(int x, int y, unsigned z) { return z + (x > y ? x - y : y - x); }
__TV_INLINE unsigned __usad(unsigned x, unsigned y, unsigned z) { return z + (x > y ? x - y : y - x); }
