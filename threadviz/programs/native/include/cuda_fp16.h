// The toolkit's floats of 16 bits, with the conversions that the machine's compiler needs for them.
#pragma once
#pragma GCC system_header

#include <math.h>

#include <limits>

#include "cuda_runtime.h"

// `fraction` is how many bits lie below the exponent. A `long double` holds every integer on x86, and rounds once.
inline unsigned short __tv_round(long double x, int fraction) {
    if (x != x) return 0x7fff;
    int bias = 0x7fff >> (fraction + 1), sign = signbit(x) ? 0x8000 : 0, exponent = x == 0 ? -bias : ilogbl(x);
    if (exponent > bias) return sign | 0x7fff >> fraction << fraction;
    if (exponent < 1 - bias) exponent = 1 - bias;
    return sign | (((exponent + bias - 1) << fraction) + (int)rintl(ldexpl(fabsl(x), fraction - exponent)));
}

inline float __tv_value(unsigned short bits, int fraction) {
    int highest = 0x7fff >> fraction, exponent = (bits & 0x7fff) >> fraction, digits = bits & ((1 << fraction) - 1);
    float magnitude = exponent ? ldexpf(digits + (1 << fraction), exponent - highest / 2 - fraction)
                               : ldexpf(digits, 1 - highest / 2 - fraction);
    if (exponent == highest) magnitude = digits ? NAN : INFINITY;
    return bits & 0x8000 ? -magnitude : magnitude;
}

template <class _Integer> _Integer __tv_saturate(float x) {
    using limits = std::numeric_limits<_Integer>;
    if (x != x) return sizeof(_Integer) == 8 ? _Integer(1ULL << 63) : 0;
    return x <= (float)limits::min() ? limits::min() : x >= (float)limits::max() ? limits::max() : _Integer(x);
}

// Unlike the C library's, these take -0 to be less than 0.
inline float __tv_most(float a, float b) { return a == b && signbit(a) ? b : a == b ? a : fmaxf(a, b); }
inline float __tv_least(float a, float b) { return -__tv_most(-a, -b); }
#define __tv_most __tv_most

enum class __tv_bits : unsigned short {};
#define __TV_NATIVELY(...) __VA_ARGS__
#define __TV_NATIVE_MEMBERS(H, name, member, digits)                           \
    static constexpr int fraction = digits;                                    \
    explicit H(__tv_bits bits) : member((unsigned short)bits) {}               \
    friend unsigned short __##name##_as_ushort(H x) { return x.member; }       \
    friend H __ushort_as_##name(unsigned short bits) { return H(__tv_bits(bits)); }
#include "../../../frontends/cuda_c/include/halves.h"

inline __half::__half(const __nv_bfloat16 &x) : __half(float(x)) {}
inline __nv_bfloat16::__nv_bfloat16(const __half &x) : __nv_bfloat16(float(x)) {}
