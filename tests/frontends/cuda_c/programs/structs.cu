#define PUT(x) sum = sum * 31 + (long long)(x)
struct Pair { int a; short b = 7; };
struct Nest { Pair pair; long tail; };
struct Word { union { unsigned all; unsigned char bytes[4]; }; int more; };
template <class T> struct Vec {
    T x, y;
    __device__ Vec(T x, T y = 2) : y(y), x(x) {}
    __device__ Vec operator+(const Vec &o) const { return Vec(x + o.x, y + o.y); }
    __device__ Vec &operator*=(T k) { x *= k; this->y *= k; return *this; }
    __device__ operator bool() const { return x != y; }
};
struct Counter { int n; __device__ Counter() : Counter(4) {} __device__ Counter(int n) { this->n = n; } };
struct Holder { Counter counter; int extra = 3; };
template <int N> __device__ int power(int x) { if constexpr (N == 0) return 1; else return x * power<N - 1>(x); }
template <class F> __device__ int twice(F f, int x) { return f(f(x)); }
template <class... T> __device__ long total(T... each) { return (0L + ... + each); }
__device__ Pair flip(Pair p, int by = 1) { if (p.a < 0) return {p.b, short(by)}; p.a += by; return p; }
__device__ const int &least(const int &a, const int &b) { return b < a ? b : a; }
namespace tools { constexpr int square(int x) { return x * x; } }

__device__ void run(long long *out, const int *in) {
    unsigned long sum = 0;
    Nest n = {in[0], 3, in[1]}, m = n;
    Pair p{in[2]}, q = {.a = 9}, unset;
    m.pair = flip(p);
    p = {p.b, short(p.a)};
    q = in[3] & 1 ? p : flip(q, 5);
    PUT(n.pair.a); PUT(m.pair.a); PUT(m.pair.b); PUT(m.tail); PUT(p.a); PUT(p.b); PUT(q.a); PUT(unset.b); PUT(Pair().a);
    *out++ = sum;
    Vec<int> v(in[4]), w = v + Vec<int>{1, in[5]};
    (w *= 3) *= 2;
    Holder h;
    PUT(w.x); PUT(w.y); PUT(v ? 1 : 2); PUT(h.counter.n + h.extra); PUT(power<3>(in[0])); PUT(total(in[1], 2u, 'c'));
    Word word;
    word.all = in[6];
    PUT(word.bytes[1]); PUT(least(in[0], 4)); PUT(tools::square(in[7])); PUT(std::numeric_limits<short>::lowest());
    *out++ = sum;
    int k = in[1], calls = 0;
    auto add = [=, &calls](int x) { calls++; return x + k; };
    k = 0;
    PUT(twice(add, 1)); PUT(calls); PUT(twice([&](auto x) { return x + ++k; }, 5));
    float real = (short)in[2] / 8.0f;
    PUT(roundf(real)); PUT(floor(real)); PUT(fmodf(real, 3) * 8); PUT(sqrt(in[3] & 255) * 1000); PUT(min(in[4], 7));
    PUT(abs(in[5] / 2)); PUT(frexp(real, &k) * 1024); PUT(k); PUT(std::numeric_limits<unsigned>::max());
    *out = sum;
}
