// std::cout and its manipulators. Their state is kept by the runtime.

namespace std {
enum __tv_manipulator { endl, flush, fixed, scientific, defaultfloat, dec, hex, oct, left, right, boolalpha, noboolalpha };
enum __tv_option { __tv_width = noboolalpha + 1, __tv_precision, __tv_fill };
struct __tv_setting { int option, value; };
inline __tv_setting setw(int width) { return {__tv_width, width}; }
inline __tv_setting setprecision(int digits) { return {__tv_precision, digits}; }
inline __tv_setting setfill(char letter) { return {__tv_fill, letter}; }

void __tv_stream_set(const void *stream, int option, int value);
void __tv_stream_put(const void *stream, char kind, ...);

struct ostream {
#define __TV_PUT(T, kind) ostream &operator<<(T value) { __tv_stream_put(this, kind, value); return *this; }
    __TV_PUT(bool, 'b') __TV_PUT(char, 'c') __TV_PUT(signed char, 'c') __TV_PUT(unsigned char, 'c')
    __TV_PUT(int, 'i') __TV_PUT(unsigned, 'l') __TV_PUT(long, 'l') __TV_PUT(unsigned long, 'l')
    __TV_PUT(long long, 'l') __TV_PUT(unsigned long long, 'l') __TV_PUT(float, 'f') __TV_PUT(double, 'f')
    __TV_PUT(long double, 'f') __TV_PUT(const char *, 's') __TV_PUT(const void *, 'p')
    ostream &operator<<(__tv_manipulator option) { __tv_stream_set(this, option, 0); return *this; }
    ostream &operator<<(__tv_setting setting) { __tv_stream_set(this, setting.option, setting.value); return *this; }
    void precision(int digits) { __tv_stream_set(this, __tv_precision, digits); }
    void width(int width) { __tv_stream_set(this, __tv_width, width); }
    void flush() {}
};
struct istream {
    template <class T> istream &operator>>(T &) { return *this; }
    explicit operator bool() const { return false; }
    int get() { return EOF; }
};
static ostream cout, cerr, clog;
static istream cin;
}
