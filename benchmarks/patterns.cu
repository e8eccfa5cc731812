// Access patterns to count with threadviz and with Nsight Compute. Each runs as <<<dim3(4, 4), dim3(32, 32)>>>.
#include <cuda_fp16.h>

#define N 128
#define INDICES int tx = threadIdx.x, ty = threadIdx.y, x = blockIdx.x * 32 + tx, y = blockIdx.y * 32 + ty, i = y * N + x

struct Particle { float x, y, z; };

__global__ void row_major(float *out, const float *in) { INDICES; out[i] = in[i]; }

__global__ void column_major(float *out, const float *in) { INDICES; out[x * N + y] = in[x * N + y]; }

__global__ void shifted(float *out, const float *in) { INDICES; out[i] = in[i + 3]; }

__global__ void every_second(float *out, const float *in) { INDICES; out[i] = in[2 * i]; }

__global__ void array_of_structs(float *out, const float *in) { INDICES; out[i] = ((const Particle *)in)[i].y; }

__global__ void guarded(float *out, const float *in)
{
    INDICES;
    if (x < 100 && y < 90)
        out[y * 100 + x] = in[i];
}

template <int PAD, class T> __device__ void through_tile(T *out, const T *in)
{
    INDICES;
    __shared__ T tile[32][32 + PAD];
    tile[ty][tx] = in[i];
    __syncthreads();
    out[(blockIdx.x * 32 + ty) * N + blockIdx.y * 32 + tx] = tile[tx][ty];
}

__global__ void transpose(float *out, const float *in) { through_tile<0>(out, in); }

__global__ void transpose_padded(float *out, const float *in) { through_tile<1>(out, in); }

__global__ void transpose_padded_by_4(float *out, const float *in) { through_tile<4>(out, in); }

__global__ void strided_reduction(float *out, const float *in)
{
    INDICES;
    __shared__ volatile float sums[1024];
    int t = ty * 32 + tx;
    sums[t] = in[i];
    for (int step = 1; step < 1024; step *= 2) {
        __syncthreads();
        int at = 2 * step * t;
        if (at < 1024)
            sums[at] = sums[at] + sums[at + step];
    }
    if (t == 0)
        out[blockIdx.y * 4 + blockIdx.x] = sums[0];
}

// One and two bytes

__global__ void pixels(uchar4 *out, const uchar4 *in) { INDICES; out[i] = make_uchar4(in[i].z, in[i].y, in[i].x, 255); }

__global__ void copy2(short *out, const short *in) { INDICES; out[i] = in[i]; }

__global__ void copy2_every_third(short *out, const short *in) { INDICES; out[i] = in[3 * i]; }

__global__ void transpose2(short *out, const short *in) { through_tile<0>(out, in); }

__global__ void transpose2_padded(short *out, const short *in) { through_tile<2>(out, in); }

// Eight bytes

__global__ void copy8(double *out, const double *in) { INDICES; out[i] = in[i + 1]; }

__global__ void swap_pairs(float2 *out, const float2 *in) { INDICES; out[i] = make_float2(in[i].y, in[i].x); }

__global__ void transpose8(double *out, const double *in) { through_tile<0>(out, in); }

__global__ void transpose8_padded(double *out, const double *in) { through_tile<1>(out, in); }

// Each lane stores its own element of a warp's row, at one place, and loads from another.
template <class T> __device__ void through_row(T *out, const T *in, int stored, int loaded)
{
    INDICES;
    __shared__ T rows[32][64];
    rows[ty][stored] = in[i];
    __syncthreads();
    out[i] = rows[ty][loaded];
}

#define LANE threadIdx.x

__global__ void shared8_halves(double *out, const double *in) { through_row(out, in, LANE % 16 * 2 + LANE / 16, LANE); }

__global__ void shared8_in_pairs(double *out, const double *in) { through_row(out, in, LANE, LANE / 2); }

// Twelve and sixteen bytes

__global__ void copy12(float3 *out, const float3 *in) { INDICES; out[i] = in[i]; }

__global__ void copy16(float4 *out, const float4 *in) { INDICES; out[i] = in[i]; }

__global__ void copy16_every_second(float4 *out, const float4 *in) { INDICES; out[i] = in[2 * i]; }

__global__ void member_by_member(float4 *out, const float4 *in)
{
    INDICES;
    out[i].x = 2 * in[i].x;
    out[i].y = 2 * in[i].y;
    out[i].z = 2 * in[i].z;
    out[i].w = 2 * in[i].w;
}

__global__ void shared16(float4 *out, const float4 *in) { through_row(out, in, LANE, 31 - LANE); }

__global__ void shared16_stride2(float4 *out, const float4 *in) { through_row(out, in, 2 * LANE, 62 - 2 * LANE); }

__global__ void shared16_broadcast(float4 *out, const float4 *in) { through_row(out, in, LANE, LANE / 16); }

__global__ void transpose16(float4 *out, const float4 *in) { through_tile<0>(out, in); }

__global__ void transpose16_padded(float4 *out, const float4 *in) { through_tile<1>(out, in); }

// Scalars that the compiler merges

__global__ void four_neighbours(float *out, const float *in)
{
    INDICES;
    __shared__ float row[32][128];
    for (int k = 0; k < 4; k++)
        row[ty][32 * k + tx] = in[k * N * N + i];
    __syncthreads();
    float sum = 0;
    for (int k = 0; k < 4; k++)
        sum += row[ty][4 * tx + k];
    out[i] = sum;
}

// Half precision

__global__ void halves(half *out, const half *in) { through_tile<0>(out, in); }

__global__ void pairs_of_halves(half2 *out, const half2 *in) { through_row(out, in, 2 * LANE, 2 * LANE); }
