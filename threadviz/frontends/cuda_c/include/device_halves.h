// The functions of cuda_fp16.h and cuda_bf16.h that only a kernel has.

#define __TV_MATHEMATICS(H, name, result)            \
    __TV_INLINE H h##name(H a) { return result; }    \
    __TV_INLINE H##2 h2##name(H##2 a) { return {h##name(a.x), h##name(a.y)}; }
#define __TV_FUSED(H, suffix) \
    __TV_INLINE H##2 __hfma2##suffix(H##2 a, H##2 b, H##2 c) { return {__hfma##suffix(a.x, b.x, c.x), __hfma##suffix(a.y, b.y, c.y)}; }
#define __TV_LIKE_FLOAT(H, name) __TV_MATHEMATICS(H, name, name##f(a))
#define __TV_ON_DEVICE(H)                                                                                         \
    __TV_SHUFFLES(H) __TV_SHUFFLES(H##2)                                                                          \
    __device__ H atomicAdd(H *, H), __hfma(H, H, H);                                                              \
    __device__ H##2 atomicAdd(H##2 *, H##2);                                                                      \
    __TV_INLINE H __hfma_sat(H a, H b, H c) { return __tv_saturated(__hfma(a, b, c)); }                           \
    __TV_INLINE H __hfma_relu(H a, H b, H c) { return __hmax_nan(__hfma(a, b, c), 0); }                           \
    __TV_FUSED(H, ) __TV_FUSED(H, _sat) __TV_FUSED(H, _relu)                                                      \
    __TV_INLINE H##2 __hcmadd(H##2 a, H##2 b, H##2 c) {                                                           \
        return {__hfma(-a.y, b.y, __hfma(a.x, b.x, c.x)), __hfma(a.y, b.x, __hfma(a.x, b.y, c.y))};               \
    }                                                                                                             \
    __TV_LIKE_FLOAT(H, trunc) __TV_LIKE_FLOAT(H, ceil) __TV_LIKE_FLOAT(H, floor) __TV_LIKE_FLOAT(H, rint)         \
    __TV_LIKE_FLOAT(H, sqrt) __TV_LIKE_FLOAT(H, rsqrt) __TV_MATHEMATICS(H, rcp, 1 / float(a))                     \
    __TV_EXACTLY(H, exp) __TV_EXACTLY(H, exp2) __TV_EXACTLY(H, exp10) __TV_EXACTLY(H, sin) __TV_EXACTLY(H, cos)   \
    __TV_EXACTLY(H, log) __TV_EXACTLY(H, log2) __TV_EXACTLY(H, log10) __TV_EXACTLY(H, tanh)                       \
    __TV_MATHEMATICS(H, tanh_approx, htanh(a))
// By way of a `float`, a few results would be rounded the wrong way.
#define __TV_EXACTLY(H, name) __TV_MATHEMATICS(H, name, name(double(float(a))))
__TV_ON_DEVICE(__half)
#ifndef __TV_NO_BFLOAT16
__TV_ON_DEVICE(__nv_bfloat16)
#endif

// CUDA's `min` and `max` take one of these with a `float`. They are templates, so that nothing is converted to one.
template <class H> using __tv_if_half = std::enable_if_t<__is_same(H, __half) || __is_same(H, __nv_bfloat16), float>;
template <class H> __device__ __tv_if_half<H> min(H a, float b) { return fminf(a, b); }
template <class H> __device__ __tv_if_half<H> min(float a, H b) { return fminf(a, b); }
template <class H> __device__ __tv_if_half<H> max(H a, float b) { return fmaxf(a, b); }
template <class H> __device__ __tv_if_half<H> max(float a, H b) { return fmaxf(a, b); }
