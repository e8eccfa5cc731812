// CUDA's vector types, with its alignments.

#define __TV_VECTORS(name, T)                                                                          \
    struct name##1 { T x; };                                                                           \
    struct __align__(2 * sizeof(T)) name##2 { T x, y; };                                               \
    struct name##3 { T x, y, z; };                                                                     \
    struct __align__(sizeof(T) > 4 ? 16 : 4 * sizeof(T)) name##4 { T x, y, z, w; };                    \
    __TV_BOTH inline name##1 make_##name##1(T x) { return {x}; }                                       \
    __TV_BOTH inline name##2 make_##name##2(T x, T y) { return {x, y}; }                               \
    __TV_BOTH inline name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; }                       \
    __TV_BOTH inline name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }

__TV_VECTORS(char, signed char)
__TV_VECTORS(uchar, unsigned char)
__TV_VECTORS(short, short)
__TV_VECTORS(ushort, unsigned short)
__TV_VECTORS(int, int)
__TV_VECTORS(uint, unsigned int)
__TV_VECTORS(long, long)
__TV_VECTORS(ulong, unsigned long)
__TV_VECTORS(longlong, long long)
__TV_VECTORS(ulonglong, unsigned long long)
__TV_VECTORS(float, float)
__TV_VECTORS(double, double)

struct dim3 {
    unsigned int x, y, z;
    constexpr dim3(unsigned int x = 1, unsigned int y = 1, unsigned int z = 1) : x(x), y(y), z(z) {}
    constexpr dim3(uint3 v) : x(v.x), y(v.y), z(v.z) {}
    constexpr operator uint3() const { return {x, y, z}; }
};

struct cudaExtent { unsigned long width, height, depth; };
struct cudaPitchedPtr { void *ptr; unsigned long pitch, xsize, ysize; };
