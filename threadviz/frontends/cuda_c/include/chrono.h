// The part of std::chrono that times a stretch of code.

namespace std {
template <long N, long D = 1> struct ratio { static constexpr long num = N, den = D; };
using nano = ratio<1, 1000000000>;
using micro = ratio<1, 1000000>;
using milli = ratio<1, 1000>;

namespace chrono {
template <class Rep, class Period = ratio<1>> struct duration {
    Rep ticks;
    duration() : ticks(0) {}
    explicit duration(Rep count) : ticks(count) {}
    template <class R, class P> duration(const duration<R, P> &other) {
        constexpr long up = P::num * Period::den, down = P::den * Period::num;
        using Wide = decltype(Rep() + R() + 0L);
        ticks = up >= down ? Wide(other.ticks) * (up / down) : Wide(other.ticks) / (down / up);
    }
    Rep count() const { return ticks; }
    duration &operator+=(const duration &other) { ticks += other.ticks; return *this; }
};
using nanoseconds = duration<long, nano>;
using microseconds = duration<long, micro>;
using milliseconds = duration<long, milli>;
using seconds = duration<long>;
template <class To, class R, class P> To duration_cast(const duration<R, P> &from) { return To(from); }

struct __tv_moment {
    long at;
    nanoseconds operator-(const __tv_moment &start) const { return nanoseconds(at - start.at); }
    nanoseconds time_since_epoch() const { return nanoseconds(at); }
};
template <class Clock> using time_point = __tv_moment;
struct system_clock {
    using time_point = __tv_moment;
    using duration = nanoseconds;
    static time_point now() { return {__tv_nanoseconds()}; }
};
using steady_clock = system_clock;
using high_resolution_clock = system_clock;
}
}
