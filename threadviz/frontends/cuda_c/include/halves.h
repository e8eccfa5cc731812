// cuda_fp16.h and cuda_bf16.h, for kernels and for both runners of host code.
//
// The front end reads a `__half` or an `__nv_bfloat16` as a number, by the name of its member, and its constructors and
// operators as C's own. Only the machine's compiler needs their bodies, so those stand inside `__TV_NATIVELY`.
#ifndef __TV_NATIVELY
#define __TV_NATIVELY(...) ;
#endif

#define __TV_FROM(H, T) __TV_BOTH H(T x) __TV_NATIVELY(: H(__tv_bits(__tv_round(x, fraction))) {})
#define __TV_INTEGER(H, T) __TV_FROM(H, T) __TV_BOTH operator T() const __TV_NATIVELY({ return __tv_saturate<T>(*this); })
#define __TV_ARITHMETIC(H, op)                                                                            \
    friend __TV_BOTH H operator op(const H &a, const H &b) __TV_NATIVELY({ return float(a) op float(b); }) \
    friend __TV_BOTH H &operator op##=(H &a, const H &b) __TV_NATIVELY({ return a = a op b; })
#define __TV_STEP(H, op, by)                                                       \
    friend __TV_BOTH H &operator op(H &a) __TV_NATIVELY({ return a += by; })       \
    friend __TV_BOTH H operator op(H &a, int) __TV_NATIVELY({ H old = a; op a; return old; })
#define __TV_COMPARISON(H, op) \
    friend __TV_BOTH bool operator op(const H &a, const H &b) __TV_NATIVELY({ return float(a) op float(b); })
#define __TV_OPERATORS(H)                                                                                 \
    __TV_ARITHMETIC(H, +) __TV_ARITHMETIC(H, -) __TV_ARITHMETIC(H, *) __TV_ARITHMETIC(H, /)               \
    friend __TV_BOTH H operator-(const H &a) __TV_NATIVELY({ return -float(a); })

struct __half;
struct __nv_bfloat16;
#define __TV_NUMBER(H, name, member, digits, Other)                                                                \
    struct H##_raw { unsigned short x; };                                                                          \
    __TV_BOTH inline unsigned short __##name##_as_ushort(H);                                                       \
    __TV_BOTH inline H __ushort_as_##name(unsigned short);                                                         \
    struct H {                                                                                                     \
        H() = default;                                                                                             \
        __TV_FROM(H, float) __TV_FROM(H, double)                                                                   \
        __TV_INTEGER(H, short) __TV_INTEGER(H, unsigned short) __TV_INTEGER(H, int) __TV_INTEGER(H, unsigned)      \
        __TV_INTEGER(H, long) __TV_INTEGER(H, unsigned long)                                                       \
        __TV_INTEGER(H, long long) __TV_INTEGER(H, unsigned long long)                                             \
        __TV_BOTH operator char() const __TV_NATIVELY({ return __tv_saturate<char>(*this); })                      \
        __TV_BOTH operator signed char() const __TV_NATIVELY({ return __tv_saturate<signed char>(*this); })        \
        __TV_BOTH operator unsigned char() const __TV_NATIVELY({ return __tv_saturate<unsigned char>(*this); })    \
        __TV_BOTH operator bool() const __TV_NATIVELY({ return member & 0x7fff; })                                 \
        __TV_BOTH operator float() const __TV_NATIVELY({ return __tv_value(member, fraction); })                   \
        __TV_BOTH explicit H(const Other &);                                                                       \
        __TV_BOTH H(const H##_raw &raw) { *this = __ushort_as_##name(raw.x); }                                     \
        __TV_BOTH operator H##_raw() const { return {__##name##_as_ushort(*this)}; }                               \
        template <class = void> __TV_BOTH H(const volatile H &x) __TV_NATIVELY(: member(x.member) {})              \
        template <class = void> __TV_BOTH void operator=(const H &x) volatile __TV_NATIVELY({ member = x.member; }) \
        template <class = void> __TV_BOTH H &operator=(const volatile H &x) __TV_NATIVELY({ return *this = H(x); }) \
        __TV_OPERATORS(H) __TV_STEP(H, ++, 1) __TV_STEP(H, --, -1)                                                 \
        friend __TV_BOTH H operator+(const H &a) __TV_NATIVELY({ return a; })                                      \
        __TV_COMPARISON(H, ==) __TV_COMPARISON(H, !=) __TV_COMPARISON(H, <)                                        \
        __TV_COMPARISON(H, <=) __TV_COMPARISON(H, >) __TV_COMPARISON(H, >=)                                        \
        __TV_NATIVE_MEMBERS(H, name, member, digits)                                                               \
      private:                                                                                                     \
        unsigned short member;                                                                                     \
    };
#ifndef __TV_NATIVE_MEMBERS
#define __TV_NATIVE_MEMBERS(...)
#endif

// From here on, numbers are cast before an operator gets them. Clang takes long to choose among so many conversions.
#define __TV_IS(a, op, b) (float(a) op float(b))
#define __TV_OF(H, a, op, b) H(float(a) op float(b))

// Rounding in another direction than to the nearest: at most one step from the nearest.
template <class H, class T> __TV_BOTH int __tv_excess(H nearest, T x) {
    double rounded = float(nearest), given = x;
    if (rounded != given || T(0.5) != 0) return (rounded > given) - (rounded < given);
    return rounded >= (T(-1) < 0 ? 0x1p63 : 0x1p64) ? 1 : (T(rounded) > x) - (T(rounded) < x);  // of a long integer
}
#define __TV_STEPS(H, name)                                                                     \
    template <class T> __TV_BOTH H __tv_##name##_towards(T x, int direction) {                  \
        H nearest = x;                                                                          \
        short bits = __##name##_as_ushort(nearest);                                             \
        int outwards = bits < 0 ? -1 : 1;                                                       \
        if (direction == 0) direction = -outwards;                                              \
        return __tv_excess(nearest, x) == -direction ? __ushort_as_##name(bits + direction * outwards) : nearest; \
    }
#define __TV_ROUNDINGS(H, name, from, T)                                                     \
    __TV_BOTH inline H __##from##2##name##_rn(T x) { return x; }                             \
    __TV_BOTH inline H __##from##2##name##_rz(T x) { return __tv_##name##_towards(x, 0); }   \
    __TV_BOTH inline H __##from##2##name##_rd(T x) { return __tv_##name##_towards(x, -1); }  \
    __TV_BOTH inline H __##from##2##name##_ru(T x) { return __tv_##name##_towards(x, 1); }
#define __TV_WHOLE(H, name, to, T)                                                  \
    __TV_ROUNDINGS(H, name, to, T)                                                  \
    __TV_BOTH inline T __##name##2##to##_rz(H x) { return x; }                      \
    __TV_BOTH inline T __##name##2##to##_rn(H x) { return H(rintf(x)); }            \
    __TV_BOTH inline T __##name##2##to##_rd(H x) { return H(floorf(x)); }           \
    __TV_BOTH inline T __##name##2##to##_ru(H x) { return H(ceilf(x)); }
#define __TV_CONVERSIONS(H, name)                                                                            \
    __TV_STEPS(H, name) __TV_ROUNDINGS(H, name, float, float)                                                \
    __TV_WHOLE(H, name, short, short) __TV_WHOLE(H, name, ushort, unsigned short)                            \
    __TV_WHOLE(H, name, int, int) __TV_WHOLE(H, name, uint, unsigned)                                        \
    __TV_WHOLE(H, name, ll, long long) __TV_WHOLE(H, name, ull, unsigned long long)                          \
    __TV_BOTH inline signed char __##name##2char_rz(H x) { return x; }                                       \
    __TV_BOTH inline unsigned char __##name##2uchar_rz(H x) { return x; }                                    \
    __TV_BOTH inline H __float2##name(float x) { return x; }                                                 \
    __TV_BOTH inline H __double2##name(double x) { return x; }                                               \
    __TV_BOTH inline float __##name##2float(H x) { return x; }                                               \
    __TV_BOTH inline short __##name##_as_short(H x) { return __##name##_as_ushort(x); }                      \
    __TV_BOTH inline H __short_as_##name(short x) { return __ushort_as_##name(x); }

// Pairs. `x` is the low half.
#define __TV_PAIR_OPERATOR(H, op)                                                                  \
    friend __TV_BOTH H##2 operator op(const H##2 &a, const H##2 &b) { H##2 p = a, q = b; return {__TV_OF(H, p.x, op, q.x), __TV_OF(H, p.y, op, q.y)}; } \
    friend __TV_BOTH H##2 &operator op##=(H##2 &a, const H##2 &b) { a = a op b; return a; }
#define __TV_PAIR_STEP(H, op, by)                                                   \
    friend __TV_BOTH H##2 &operator op(H##2 &a) { return a += H##2(by, by); }       \
    friend __TV_BOTH H##2 operator op(H##2 &a, int) { H##2 old = a; a = old + H##2(by, by); return old; }
#define __TV_PAIR_COMPARISON(H, op) friend __TV_BOTH bool operator op(H##2 a, H##2 b) { return __TV_IS(a.x, op, b.x) && __TV_IS(a.y, op, b.y); }
#define __TV_PAIR(H, name)                                                                                    \
    struct __align__(4) H##2_raw { unsigned short x, y; };                                                    \
    struct __align__(4) H##2 {                                                                                \
        H x, y;                                                                                               \
        H##2() = default;                                                                                     \
        __TV_BOTH H##2(H x, H y) : x(x), y(y) {}                                                              \
        __TV_BOTH H##2(const H##2_raw &raw) : x(__ushort_as_##name(raw.x)), y(__ushort_as_##name(raw.y)) {}   \
        __TV_BOTH operator H##2_raw() const { return {__##name##_as_ushort(x), __##name##_as_ushort(y)}; }    \
        __TV_PAIR_OPERATOR(H, +) __TV_PAIR_OPERATOR(H, -) __TV_PAIR_OPERATOR(H, *) __TV_PAIR_OPERATOR(H, /)   \
        __TV_PAIR_STEP(H, ++, 1) __TV_PAIR_STEP(H, --, -1)                                                    \
        friend __TV_BOTH H##2 operator+(H##2 a) { return a; }                                                 \
        friend __TV_BOTH H##2 operator-(H##2 a) { return {-a.x, -a.y}; }                                      \
        __TV_PAIR_COMPARISON(H, ==) __TV_PAIR_COMPARISON(H, !=) __TV_PAIR_COMPARISON(H, <)                    \
        __TV_PAIR_COMPARISON(H, <=) __TV_PAIR_COMPARISON(H, >) __TV_PAIR_COMPARISON(H, >=)                    \
    };                                                                                                        \
    __TV_BOTH inline H##2 make_##name##2(H x, H y) { return {x, y}; }                                         \
    __TV_BOTH inline H##2 __halves2##name##2(H x, H y) { return {x, y}; }                                     \
    __TV_BOTH inline H##2 __##name##2##name##2(H x) { return {x, x}; }                                        \
    __TV_BOTH inline H##2 __float2##name##2_rn(float x) { H both = x; return {both, both}; }                  \
    __TV_BOTH inline H##2 __floats2##name##2_rn(float x, float y) { return {x, y}; }                          \
    __TV_BOTH inline H##2 __float22##name##2_rn(float2 a) { return {a.x, a.y}; }                              \
    __TV_BOTH inline float2 __##name##22float2(H##2 a) { return {float(a.x), float(a.y)}; }                   \
    __TV_BOTH inline float __low2float(H##2 a) { return a.x; }                                                \
    __TV_BOTH inline float __high2float(H##2 a) { return a.y; }                                               \
    __TV_BOTH inline H __low2##name(H##2 a) { return a.x; }                                                   \
    __TV_BOTH inline H __high2##name(H##2 a) { return a.y; }                                                  \
    __TV_BOTH inline H##2 __low2##name##2(H##2 a) { return {a.x, a.x}; }                                      \
    __TV_BOTH inline H##2 __high2##name##2(H##2 a) { return {a.y, a.y}; }                                     \
    __TV_BOTH inline H##2 __lows2##name##2(H##2 a, H##2 b) { return {a.x, b.x}; }                             \
    __TV_BOTH inline H##2 __highs2##name##2(H##2 a, H##2 b) { return {a.y, b.y}; }                            \
    __TV_BOTH inline H##2 __lowhigh2highlow(H##2 a) { return {a.y, a.x}; }

// Each of these defines a function of numbers, and its twin for pairs.
#define __TV_OF_ONE(H, one, pair, result)               \
    __TV_BOTH inline H one(H a) { return result; }      \
    __TV_BOTH inline H##2 pair(H##2 a) { return {one(a.x), one(a.y)}; }
#define __TV_OF_TWO(H, one, pair, result)               \
    __TV_BOTH inline H one(H a, H b) { return result; } \
    __TV_BOTH inline H##2 pair(H##2 a, H##2 b) { return {one(a.x, b.x), one(a.y, b.y)}; }
#define __TV_BASIC(H, name, op)                                                             \
    __TV_OF_TWO(H, __h##name, __h##name##2, __TV_OF(H, a, op, b))                           \
    __TV_OF_TWO(H, __h##name##_rn, __h##name##2_rn, __TV_OF(H, a, op, b))                   \
    __TV_OF_TWO(H, __h##name##_sat, __h##name##2_sat, __tv_saturated(__TV_OF(H, a, op, b)))
#define __TV_TESTS(H, name, result)                                                                                   \
    __TV_BOTH inline bool __h##name(H a, H b) { return result; }                                                      \
    __TV_BOTH inline bool __hb##name##2(H##2 a, H##2 b) { return __h##name(a.x, b.x) && __h##name(a.y, b.y); }        \
    __TV_BOTH inline H##2 __h##name##2(H##2 a, H##2 b) { return {+__h##name(a.x, b.x), +__h##name(a.y, b.y)}; }       \
    __TV_BOTH inline unsigned __h##name##2_mask(H##2 a, H##2 b) { return __h##name(a.x, b.x) * 0xffffu | __h##name(a.y, b.y) * 0xffff0000u; }
#define __TV_ORDER(H, name, op, opposite) __TV_TESTS(H, name, __TV_IS(a, op, b)) __TV_TESTS(H, name##u, !__TV_IS(a, opposite, b))
#define __TV_FUNCTIONS(H)                                                                                    \
    __TV_BOTH inline bool __hisnan(H a) { return __TV_IS(a, !=, a); }                                        \
    __TV_BOTH inline H##2 __hisnan2(H##2 a) { return {+__hisnan(a.x), +__hisnan(a.y)}; }                     \
    __TV_BOTH inline int __hisinf(H a) { return (float(a) == INFINITY) - (float(a) == -INFINITY); }          \
    __TV_BOTH inline H __tv_saturated(H a) { return __tv_least(__tv_most(a, 0), 1); }                        \
    __TV_BASIC(H, add, +) __TV_BASIC(H, sub, -) __TV_BASIC(H, mul, *) __TV_OF_TWO(H, __hdiv, __h2div, __TV_OF(H, a, /, b)) \
    __TV_OF_ONE(H, __hneg, __hneg2, -a) __TV_OF_ONE(H, __habs, __habs2, fabsf(a))                            \
    __TV_OF_TWO(H, __hmax, __hmax2, __tv_most(a, b)) __TV_OF_TWO(H, __hmin, __hmin2, __tv_least(a, b))       \
    __TV_OF_TWO(H, __hmax_nan, __hmax2_nan, __hisnan(a) || __hisnan(b) ? H(NAN) : __hmax(a, b))                        \
    __TV_OF_TWO(H, __hmin_nan, __hmin2_nan, __hisnan(a) || __hisnan(b) ? H(NAN) : __hmin(a, b))                        \
    __TV_ORDER(H, lt, <, >=) __TV_ORDER(H, le, <=, >) __TV_ORDER(H, gt, >, <=) __TV_ORDER(H, ge, >=, <)      \
    __TV_TESTS(H, eq, __TV_IS(a, ==, b)) __TV_TESTS(H, equ, !(__hlt(a, b) || __hgt(a, b)))                                          \
    __TV_TESTS(H, ne, __hlt(a, b) || __hgt(a, b)) __TV_TESTS(H, neu, __TV_IS(a, !=, b))
#ifndef __tv_most
#define __tv_most fmaxf
#define __tv_least fminf
#endif

__TV_NUMBER(__half, half, __tv_float16, 10, __nv_bfloat16)
__TV_CONVERSIONS(__half, half) __TV_PAIR(__half, half) __TV_FUNCTIONS(__half)
#ifndef __TV_NO_BFLOAT16
__TV_NUMBER(__nv_bfloat16, bfloat16, __tv_bfloat16, 7, __half)
__TV_CONVERSIONS(__nv_bfloat16, bfloat16) __TV_PAIR(__nv_bfloat16, bfloat16) __TV_FUNCTIONS(__nv_bfloat16)
using nv_bfloat16 = __nv_bfloat16;
using nv_bfloat162 = __nv_bfloat162;
#endif

#ifndef __TV_OWN_HALF
using half = __half;
using half2 = __half2;
#endif
using nv_half = __half;
using nv_half2 = __half2;
using __nv_half = __half;
using __nv_half2 = __half2;

#define CUDART_ZERO_FP16 __ushort_as_half(0)
#define CUDART_NEG_ZERO_FP16 __ushort_as_half(0x8000)
#define CUDART_MIN_DENORM_FP16 __ushort_as_half(1)
#define CUDART_ONE_FP16 __ushort_as_half(0x3c00)
#define CUDART_MAX_NORMAL_FP16 __ushort_as_half(0x7bff)
#define CUDART_INF_FP16 __ushort_as_half(0x7c00)
#define CUDART_NAN_FP16 __ushort_as_half(0x7fff)
#define CUDART_ZERO_BF16 __ushort_as_bfloat16(0)
#define CUDART_NEG_ZERO_BF16 __ushort_as_bfloat16(0x8000)
#define CUDART_MIN_DENORM_BF16 __ushort_as_bfloat16(1)
#define CUDART_ONE_BF16 __ushort_as_bfloat16(0x3f80)
#define CUDART_MAX_NORMAL_BF16 __ushort_as_bfloat16(0x7f7f)
#define CUDART_INF_BF16 __ushort_as_bfloat16(0x7f80)
#define CUDART_NAN_BF16 __ushort_as_bfloat16(0x7fff)
