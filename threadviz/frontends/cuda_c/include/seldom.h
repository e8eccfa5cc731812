// CUDA's functions that few kernels use. Each is a template, so that a source's own of that name is preferred.
#define __TV_SELDOM template <class = void> __device__

#define __TV_TO_INTEGER(from, F, to, T)                              \
    __TV_SELDOM T __##from##2##to##_rn(F x) { return rint(x); }      \
    __TV_SELDOM T __##from##2##to##_rz(F x) { return x; }            \
    __TV_SELDOM T __##from##2##to##_rd(F x) { return floor(x); }     \
    __TV_SELDOM T __##from##2##to##_ru(F x) { return ceil(x); }      \
    __TV_SELDOM F __##to##2##from##_rn(T x) { return x; }
#define __TV_TO_INTEGERS(F)                                                    \
    __TV_TO_INTEGER(F, F, int, int) __TV_TO_INTEGER(F, F, uint, unsigned)      \
    __TV_TO_INTEGER(F, F, ll, long long) __TV_TO_INTEGER(F, F, ull, unsigned long long)
__TV_TO_INTEGERS(float) __TV_TO_INTEGERS(double)
__TV_SELDOM float __double2float_rn(double x) { return x; }
__TV_SELDOM int __double2hiint(double x) { return __double_as_longlong(x) >> 32; }
__TV_SELDOM int __double2loint(double x) { return __double_as_longlong(x); }
__TV_SELDOM double __hiloint2double(int high, int low) { return __longlong_as_double(1ULL * high << 32 | unsigned(low)); }

__TV_SELDOM double __dadd_rn(double x, double y) { return x + y; }
__TV_SELDOM double __dsub_rn(double x, double y) { return x - y; }
__TV_SELDOM double __dmul_rn(double x, double y) { return x * y; }
__TV_SELDOM double __ddiv_rn(double x, double y) { return x / y; }
__TV_SELDOM double __drcp_rn(double x) { return 1 / x; }
__TV_SELDOM double __dsqrt_rn(double x) { return sqrt(x); }
__TV_SELDOM double __fma_rn(double x, double y, double z) { return fma(x, y, z); }
__TV_SELDOM float __fmaf_ieee_rn(float x, float y, float z) { return fmaf(x, y, z); }
__TV_SELDOM float __tanhf(float x) { return tanhf(x); }
__TV_SELDOM int __isnanf(float x) { return isnan(x); }
__TV_SELDOM int __isinff(float x) { return isinf(x); }

#define __TV_SELDOM_REALS(T, f)                                                                    \
    __TV_SELDOM T scalbn##f(T x, int power) { return ldexp(x, power); }                            \
    __TV_SELDOM long long llrint##f(T x) { return rint(x); }                                       \
    __TV_SELDOM long long llround##f(T x) { return round(x); }                                     \
    __TV_SELDOM void sincospi##f(T x, T *s, T *c) { *s = sinpi(x); *c = cospi(x); }                \
    __TV_SELDOM T rhypot##f(T x, T y) { return 1 / hypot(x, y); }                                  \
    __TV_SELDOM T norm3d##f(T x, T y, T z) { return hypot(hypot(1. * x, 1. * y), 1. * z); }        \
    __TV_SELDOM T rnorm3d##f(T x, T y, T z) { return 1 / norm3d(x, y, z); }                        \
    __TV_SELDOM T nan##f(const char *) { return NAN; }
__TV_SELDOM_REALS(double, ) __TV_SELDOM_REALS(float, f)

__TV_SELDOM long long llmin(long long a, long long b) { return min(a, b); }
__TV_SELDOM long long llmax(long long a, long long b) { return max(a, b); }
__TV_SELDOM unsigned long long ullmin(unsigned long long a, unsigned long long b) { return min(a, b); }
__TV_SELDOM unsigned long long ullmax(unsigned long long a, unsigned long long b) { return max(a, b); }
__TV_SELDOM int __hadd(int a, int b) { return (0LL + a + b) >> 1; }
__TV_SELDOM int __rhadd(int a, int b) { return (1LL + a + b) >> 1; }
__TV_SELDOM unsigned __uhadd(unsigned a, unsigned b) { return (0ULL + a + b) >> 1; }
__TV_SELDOM unsigned __urhadd(unsigned a, unsigned b) { return (1ULL + a + b) >> 1; }
__TV_SELDOM unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
    unsigned long long a0 = unsigned(a), b0 = unsigned(b), a1 = a >> 32, b1 = b >> 32, middle = a1 * b0 + (a0 * b0 >> 32);
    return a1 * b1 + (middle >> 32) + ((a0 * b1 + unsigned(middle)) >> 32);
}
__TV_SELDOM long long __mul64hi(long long a, long long b) { return __umul64hi(a, b) - (a >> 63 & b) - (b >> 63 & a); }

__TV_SELDOM unsigned __funnelshift_lc(unsigned low, unsigned high, unsigned by) { return (1ULL * high << 32 | low) << umin(by, 32) >> 32; }
__TV_SELDOM unsigned __funnelshift_rc(unsigned low, unsigned high, unsigned by) { return (1ULL * high << 32 | low) >> umin(by, 32); }
__TV_SELDOM unsigned __funnelshift_l(unsigned low, unsigned high, unsigned by) { return __funnelshift_lc(low, high, by & 31); }
__TV_SELDOM unsigned __funnelshift_r(unsigned low, unsigned high, unsigned by) { return __funnelshift_rc(low, high, by & 31); }
__TV_SELDOM unsigned __byte_perm(unsigned low, unsigned high, unsigned choices) {
    unsigned result = 0;
    for (int n = 0; n < 4; n++) result |= ((1ULL * high << 32 | low) >> 8 * (choices >> 4 * n & 7) & 255) << 8 * n;
    return result;
}
#define __TV_DOT(T, Byte, Bytes)                                                                           \
    __TV_SELDOM T __dp4a(Bytes a, Bytes b, T sum) { return sum + a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w; } \
    __TV_SELDOM T __dp4a(T a, T b, T sum) {                                                                \
        for (int at = 0; at < 32; at += 8) sum += (Byte)(a >> at) * (Byte)(b >> at);                       \
        return sum;                                                                                        \
    }
__TV_DOT(int, signed char, char4) __TV_DOT(unsigned, unsigned char, uchar4)

#define CUDART_ZERO_F 0.0f
#define CUDART_ONE_F 1.0f
#define CUDART_MAX_NORMAL_F FLT_MAX
#define CUDART_SQRT_HALF_F 0.707106781f
#define CUDART_SQRT_TWO_F 1.414213562f
#define CUDART_SQRT_2_OVER_PI_F 0.797884561f
#define CUDART_PIO2_F 1.570796327f
#define CUDART_PIO4_F 0.785398163f
#define CUDART_L2E_F 1.442695041f
#define CUDART_LN2_F 0.693147181f
