// Arithmetic on vectors, for a source that includes the header of this name from NVIDIA's samples.

#define __TV_EACH2(F, ...) {F(x, __VA_ARGS__), F(y, __VA_ARGS__)}
#define __TV_EACH3(F, ...) {F(x, __VA_ARGS__), F(y, __VA_ARGS__), F(z, __VA_ARGS__)}
#define __TV_EACH4(F, ...) {F(x, __VA_ARGS__), F(y, __VA_ARGS__), F(z, __VA_ARGS__), F(w, __VA_ARGS__)}
#define __TV_PAIR(part, op) a.part op b.part
#define __TV_LEFT(part, op) a.part op b
#define __TV_RIGHT(part, op) a op b.part
#define __TV_APPLY(part, function) function(a.part, b.part)
#define __TV_SAME(part, value) value

#define __TV_OPERATOR(V, T, EACH, op)                                                      \
    __TV_BOTH inline V operator op(V a, V b) { return EACH(__TV_PAIR, op); }               \
    __TV_BOTH inline V operator op(V a, T b) { return EACH(__TV_LEFT, op); }               \
    __TV_BOTH inline V operator op(T a, V b) { return EACH(__TV_RIGHT, op); }              \
    __TV_BOTH inline void operator op##=(V &a, V b) { a = a op b; }                        \
    __TV_BOTH inline void operator op##=(V &a, T b) { a = a op b; }
#define __TV_ARITHMETIC(V, T, EACH, low, high)                                             \
    __TV_OPERATOR(V, T, EACH, +) __TV_OPERATOR(V, T, EACH, -)                              \
    __TV_OPERATOR(V, T, EACH, *) __TV_OPERATOR(V, T, EACH, /)                              \
    __TV_BOTH inline V make_##V(T all) { return EACH(__TV_SAME, all); }                    \
    __TV_BOTH inline V operator-(V a) { return a * T(-1); }                                \
    __TV_BOTH inline V low(V a, V b) { return EACH(__TV_APPLY, min); }                     \
    __TV_BOTH inline V high(V a, V b) { return EACH(__TV_APPLY, max); }                    \
    __TV_BOTH inline V clamp(V x, V a, V b) { return high(a, low(x, b)); }                 \
    __TV_BOTH inline V clamp(V x, T a, T b) { return clamp(x, make_##V(a), make_##V(b)); }
#define __TV_FAMILY(name, T, low, high)                                                    \
    __TV_ARITHMETIC(name##2, T, __TV_EACH2, low, high)                                     \
    __TV_ARITHMETIC(name##3, T, __TV_EACH3, low, high)                                     \
    __TV_ARITHMETIC(name##4, T, __TV_EACH4, low, high)                                     \
    __TV_BOTH inline T clamp(T x, T a, T b) { return max(a, min(x, b)); }                  \
    __TV_BOTH inline name##3 make_##name##3(name##4 a) { return {a.x, a.y, a.z}; }         \
    __TV_BOTH inline name##4 make_##name##4(name##3 a, T w = 0) { return {a.x, a.y, a.z, w}; } \
    __TV_BOTH inline T dot(name##2 a, name##2 b) { return a.x * b.x + a.y * b.y; }         \
    __TV_BOTH inline T dot(name##3 a, name##3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; } \
    __TV_BOTH inline T dot(name##4 a, name##4 b) { return a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w; }
#define __TV_GEOMETRY(V)                                                                   \
    __TV_BOTH inline float length(V a) { return sqrtf(dot(a, a)); }                        \
    __TV_BOTH inline V normalize(V a) { return a * rsqrtf(dot(a, a)); }                    \
    __TV_BOTH inline V lerp(V a, V b, float t) { return a + t * (b - a); }

__TV_FAMILY(int, int, min, max)
__TV_FAMILY(uint, unsigned, min, max)
__TV_FAMILY(float, float, fminf, fmaxf)
__TV_GEOMETRY(float2) __TV_GEOMETRY(float3) __TV_GEOMETRY(float4)

__TV_BOTH inline float lerp(float a, float b, float t) { return a + t * (b - a); }
__TV_BOTH inline float3 cross(float3 a, float3 b) {
    return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}
