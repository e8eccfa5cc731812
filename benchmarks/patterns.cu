// Access patterns to count with threadviz and with Nsight Compute. Each runs as <<<dim3(4, 4), dim3(32, 32)>>>.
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

template <int PAD> __device__ void through_tile(float *out, const float *in)
{
    INDICES;
    __shared__ float tile[32][32 + PAD];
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
