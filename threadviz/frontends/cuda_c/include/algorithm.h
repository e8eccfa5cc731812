// The usual algorithms, over pointers. A vector's iterators are pointers too.

namespace std {
template <class T> void swap(T &a, T &b) { T kept = a; a = b; b = kept; }
template <class T, class V> void fill(T *first, T *last, const V &value) { for (T *at = first; at < last; at++) *at = value; }
template <class T, class V> void fill_n(T *first, long count, const V &value) { std::fill(first, first + count, value); }
template <class T, class V> void iota(T *first, T *last, V value) { for (T *at = first; at < last; at++) *at = value++; }
template <class T, class F> void generate(T *first, T *last, F make) { for (T *at = first; at < last; at++) *at = make(); }
template <class T, class U> U *copy(T *first, T *last, U *out) { while (first < last) *out++ = *first++; return out; }
template <class T> void reverse(T *first, T *last) { while (first < --last) std::swap(*first++, *last); }
template <class T, class V> V accumulate(T *first, T *last, V sum) { while (first < last) sum = sum + *first++; return sum; }
template <class T, class U> bool equal(T *first, T *last, U *other) {
    while (first < last && *first == *other++) first++;
    return first == last;
}
template <class T> T *max_element(T *first, T *last) {
    for (T *at = first; at < last; at++) if (*first < *at) first = at;
    return first;
}
template <class T> T *min_element(T *first, T *last) {
    for (T *at = first; at < last; at++) if (*at < *first) first = at;
    return first;
}
template <class T, class F> void sort(T *items, T *last, F before) {  // a heapsort, which needs no recursion
    long size = last - items, start = size / 2;
    while (size > 1) {
        if (start > 0) start--;
        else std::swap(items[0], items[--size]);
        for (long parent = start, child = 2 * start + 1; child < size; parent = child, child = 2 * child + 1) {
            if (child + 1 < size && before(items[child], items[child + 1])) child++;
            if (!before(items[parent], items[child])) break;
            std::swap(items[parent], items[child]);
        }
    }
}
struct __tv_less { template <class T> bool operator()(const T &a, const T &b) const { return a < b; } };
template <class T> void sort(T *first, T *last) { std::sort(first, last, __tv_less()); }
}
