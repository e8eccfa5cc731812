#define PUT(x) sum = sum * 31 + (long long)(x)
__constant__ int table[2][3] = {1, 2, 3, {4}};
__device__ const char word[] = "h\xc3\xa9llo";
enum Colour : unsigned char { red, green = 200, blue };

__device__ void swap(const int *&a, const int *&b) { const int *t = a; a = b; b = t; }
__device__ void bump(int *at) { ++*at; }
__device__ int &larger(int &a, int &b) { if (a > b) return a; return b; }
__device__ int corner(const int m[][2]) { auto rows = m; rows++; return rows[0][1] + (*(m + 2))[0]; }

__device__ void run(long long *out, const int *in) {
    unsigned long sum = 0;
    int local[4] = {in[0], 5}, x = in[1], y = in[2], i = 0;
    const int *p = in + 1, *q = local, *none = nullptr;
    if (x & 1) swap(p, q);
    PUT(p[1]); PUT(q == local); PUT(!none); PUT(p != q); PUT(&in[7] - in); PUT(2[in]);
    *out++ = sum;
    bump(&x);
    larger(x, y) -= 3;
    (x < y ? x : y)++;
    local[i++] += 2;
    local[i++] = i;
    for (int &each : local) PUT(each);
    PUT(x); PUT(y); PUT(i);
    *out++ = sum;
    const int *both[2] = {in, local};
    PUT(both[y & 1][1]);
    PUT(*(const int *)((const char *)in + 8));
    PUT(*(const int *)((unsigned long)in + 12));
    PUT(((const unsigned char *)local)[1]);
    PUT(corner((const int(*)[2])in));
    float f = 1.5f;
    PUT((int &)f);
    PUT(table[y & 1][in[3] & 1]); PUT(word[x & 3]); PUT(Colour(blue) + sizeof(local));
    *out++ = sum;
    for (i = 0;; i++) if (i > (x & 3)) break;
    for (; i < 6;) i += 2;
    for (;; ++i) if (i % 4 == 0) break;
    if (int twice = 2 * i; twice > 8) i = twice;
    *out = i;
}
