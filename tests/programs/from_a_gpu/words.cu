// Prints a hash of what each of these gives, in every lane of two warps.
#include <cstdio>
#include <cuda_fp16.h>
#include <cuda_bf16.h>
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
namespace cg = cooperative_groups;

struct Best { float value; short at; };
struct alignas(16) Pack { __nv_bfloat16 items[8]; };
__device__ Best better(Best a, Best b) { return a.value > b.value || (a.value == b.value && a.at < b.at) ? a : b; }

const int ROWS = 22;
__global__ void words(unsigned *out, __half *sums, __nv_bfloat162 *pairs, unsigned short *flag) {
    int i = threadIdx.x, all, row = 0;
    unsigned x = i * 2654435761u, odd = i & 1 ? 0xaaaaaaaa : 0x55555555;
    auto put = [&](unsigned value) { __stcs(out + 64 * row++ + i, value); };
    put(__reduce_add_sync(~0u, x));
    put(__reduce_min_sync(~0u, (int)x));
    put(__reduce_max_sync(odd, x));
    put(__reduce_add_sync(odd, i));
    put(__reduce_and_sync(odd, x | 0xff00));
    put(__reduce_or_sync(~0u, x & 0x1111));
    put(__reduce_xor_sync(odd, x));
    put(__match_any_sync(~0u, x >> 30));
    put(__match_any_sync(odd, (double)(i / 5)));
    put(__match_any_sync(~0u, i % 3 ? 0.0f : -0.0f));
    put(__match_all_sync(odd, i < 40, &all));
    put(all);
    auto tile = cg::tiled_partition<8>(cg::this_thread_block());
    put(cg::reduce(tile, Best{(float)(x >> 29), (short)i}, better).at);
    put(tile.match_any(x >> 31));
    put(tile.shfl_xor(make_int2(i, -i), 1).y);

    __shared__ Pack packs[64];
    int4 bits = make_int4(x, x >> 1, ~x, i);
    memcpy(&packs[i], &bits, sizeof(bits));
    __syncthreads();
    put(__bfloat16_as_ushort(packs[63 - i].items[i % 8]));
    unsigned char bytes[12];
    memset(bytes, i + 200, sizeof(bytes));
    memcpy(bytes + 1, &x, 3);
    memcpy(&x, bytes + i % 4, 4);
    put(x);
    float whole;
    memset(&whole, 0x3f, 4);
    put(whole * i * 1000);

    atomicAdd(sums + i % 2, __float2half(i % 2 ? 0.1f : 100));
    atomicAdd(pairs, __floats2bfloat162_rn(0.3f, 7));
    atomicCAS(flag + 1, (unsigned short)0, (unsigned short)77);
    __syncthreads();
    put(__half_as_ushort(__ldcv(sums + i % 2)));
    put(__bfloat16_as_ushort(__ldcg(pairs).x));
    put(__bfloat16_as_ushort(__ldcg(pairs).y));
    put(__ldcg(&flag[i % 2]));
}

int main() {
    unsigned *out, got[ROWS * 64];
    __half *sums, start[2] = {__float2half(1.5f), -2.0f};
    __nv_bfloat162 *pairs;
    unsigned short *flag;
    cudaMalloc(&out, sizeof(got));
    cudaMalloc(&sums, 4);
    cudaMalloc(&pairs, 4);
    cudaMalloc(&flag, 4);
    cudaMemcpy(sums, start, 4, cudaMemcpyHostToDevice);
    cudaMemset(pairs, 0, 4);
    cudaMemset(flag, 0, 4);
    words<<<1, 64>>>(out, sums, pairs, flag);
    cudaMemcpy(got, out, sizeof(got), cudaMemcpyDeviceToHost);
    for (int row = 0; row < ROWS; row++) {
        unsigned hash = 0;
        for (int i = 0; i < 64; i++) hash = hash * 31 + got[64 * row + i];
        printf("%d: %x %x %08x\n", row, got[64 * row], got[64 * row + 63], hash);
    }
}
