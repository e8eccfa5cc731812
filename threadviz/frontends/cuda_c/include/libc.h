// The C library, for host code. A function without a body is served by its name while the program runs.

#define EXIT_SUCCESS 0
#define EXIT_FAILURE 1
#define EOF (-1)
#define CLOCKS_PER_SEC 1000000L
#define CLOCK_REALTIME 0
#define CLOCK_MONOTONIC 1
#define CLOCK_PROCESS_CPUTIME_ID 2
#define CLOCK_MONOTONIC_RAW 4
#define PRId64 "ld"
#define PRIu64 "lu"
typedef long time_t;

void *malloc(__TV_SIZE), *calloc(__TV_SIZE, __TV_SIZE), *realloc(void *, __TV_SIZE), free(void *);
void *memcpy(void *, const void *, __TV_SIZE), *memmove(void *, const void *, __TV_SIZE), *memset(void *, int, __TV_SIZE);
int memcmp(const void *, const void *, __TV_SIZE), strcmp(const char *, const char *);
int strncmp(const char *, const char *, __TV_SIZE);
__TV_SIZE strlen(const char *);
char *strcpy(char *, const char *);
inline char *strcat(char *to, const char *from) { strcpy(to + strlen(to), from); return to; }

long strtol(const char *, char **, int);
double strtod(const char *, char **);
inline __TV_SIZE strtoul(const char *text, char **end, int base) { return strtol(text, end, base); }
inline int atoi(const char *text) { return strtol(text, 0, 10); }
inline long atol(const char *text) { return strtol(text, 0, 10); }
inline long long atoll(const char *text) { return strtol(text, 0, 10); }
inline double atof(const char *text) { return strtod(text, 0); }

[[noreturn]] void exit(int), abort();

int rand();
void srand(unsigned);
inline long random() { return rand(); }
inline void srandom(unsigned seed) { srand(seed); }
static __TV_SIZE __tv_state48;
inline void srand48(long seed) { __tv_state48 = (__TV_SIZE)(unsigned)seed << 16 | 0x330e; }
inline double drand48() { return (__tv_state48 = (__tv_state48 * 0x5deece66d + 11) & 0xffffffffffff) / 0x1p48; }

// Standard input is empty, and no other file can be opened.
struct FILE {};
#define stdin ((FILE *)0)
#define stdout ((FILE *)1)
#define stderr ((FILE *)2)
int fprintf(FILE *, const char *, ...) __attribute__((format(printf, 2, 3)));
int sprintf(char *, const char *, ...) __attribute__((format(printf, 2, 3)));
int snprintf(char *, __TV_SIZE, const char *, ...) __attribute__((format(printf, 3, 4)));
int scanf(const char *, ...);
inline int puts(const char *text) { return printf("%s\n", text); }
inline int fputs(const char *text, FILE *file) { return fprintf(file, "%s", text); }
inline int putchar(int letter) { printf("%c", letter); return letter; }
inline int fflush(FILE *) { return 0; }
inline int getchar() { return EOF; }
inline char *fgets(char *, int, FILE *) { return 0; }

long __tv_nanoseconds();  // since 1970
void __tv_sleep(long nanoseconds);
struct timeval { long tv_sec, tv_usec; };
struct timespec { long tv_sec, tv_nsec; };
long clock();
inline long time(long *out) { long now = __tv_nanoseconds() / 1000000000; if (out) *out = now; return now; }
inline double difftime(long end, long start) { return end - start; }
inline int gettimeofday(timeval *out, void *) { long now = __tv_nanoseconds() / 1000; *out = {now / 1000000, now % 1000000}; return 0; }
inline int clock_gettime(int, timespec *out) { long now = __tv_nanoseconds(); *out = {now / 1000000000, now % 1000000000}; return 0; }
#ifdef __TV_UNISTD
inline unsigned sleep(unsigned seconds) { __tv_sleep(seconds * 1000000000L); return 0; }
inline int usleep(unsigned microseconds) { __tv_sleep(microseconds * 1000L); return 0; }
#endif

// A `long double` is computed with as a `double`.
#define __TV_LONG1(name) inline long double name##l(long double x) { return name((double)x); }
#define __TV_LONG2(name) inline long double name##l(long double x, long double y) { return name((double)x, (double)y); }
__TV_LONG1(sqrt) __TV_LONG1(fabs) __TV_LONG1(exp) __TV_LONG1(log) __TV_LONG1(log2) __TV_LONG1(log10) __TV_LONG1(floor)
__TV_LONG1(ceil) __TV_LONG1(round) __TV_LONG1(sin) __TV_LONG1(cos) __TV_LONG1(tan) __TV_LONG1(asin) __TV_LONG1(acos)
__TV_LONG1(atan) __TV_LONG2(atan2) __TV_LONG2(pow) __TV_LONG2(fmod) __TV_LONG2(fmin) __TV_LONG2(fmax)

namespace std {
using ::malloc, ::calloc, ::realloc, ::free, ::memcpy, ::memmove, ::memset, ::memcmp, ::strcmp, ::strncmp, ::strlen;
using ::strcpy, ::strcat, ::strtol, ::strtoul, ::strtod, ::atoi, ::atol, ::atoll, ::atof, ::exit, ::abort, ::rand, ::srand;
using ::fprintf, ::sprintf, ::snprintf, ::scanf, ::puts, ::fputs, ::putchar, ::fflush, ::getchar, ::clock, ::time;
using ::clock_t, ::time_t;
inline int stoi(const char *text) { return atoi(text); }
inline long stol(const char *text) { return atol(text); }
}
