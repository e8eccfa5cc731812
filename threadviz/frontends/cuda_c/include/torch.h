// The host side of PyTorch's C++ API. A tensor, like most else here, is a handle to an object that Python keeps.
// programs/emulate/libraries/pytorch/operations.py says what each name that is passed to Python does.

template <class... A> long __tv_torch_object(const char *name, A... arguments);
template <class... A> long __tv_torch_integer(const char *name, A... arguments);
template <class... A> double __tv_torch_real(const char *name, A... arguments);
template <class... A> void *__tv_torch_pointer(const char *name, A... arguments);

namespace at {
enum class DeviceType : signed char { CPU, CUDA };
enum class Layout : signed char { Strided };
enum class MemoryFormat : signed char { Contiguous, Preserve, ChannelsLast };
}

// An enumerator reaches Python as a bare number, so it is wrapped in a struct whose member says what it is.
template <class T> T __tv_passed(T value) { return value; }
#define __TV_ENUM(T) struct __tv_##T { int __tv_enum_##T; }; inline __tv_##T __tv_passed(at::T value) { return {int(value)}; }
__TV_ENUM(ScalarType) __TV_ENUM(DeviceType) __TV_ENUM(Layout) __TV_ENUM(MemoryFormat)

struct __tv_handle { long id; };
#define __TV_HANDLE(T) long __tv_id; explicit T(__tv_handle handle) : __tv_id(handle.id) {}
#define __TV_NEW(...) __tv_id(__tv_ask<__tv_handle>(__VA_ARGS__).id)

template <class R, class... A> R __tv_ask(const char *name, A... arguments) {
    if constexpr (__is_floating_point(R)) return __tv_torch_real(name, __tv_passed(arguments)...);
    else if constexpr (__is_pointer(R)) return (R)__tv_torch_pointer(name, __tv_passed(arguments)...);
    else if constexpr (__is_class(R)) return R(__tv_handle{__tv_torch_object(name, __tv_passed(arguments)...)});
    else return R(__tv_torch_integer(name, __tv_passed(arguments)...));
}
#define __TV_ASKS(R, method) R method() const { return __tv_ask<R>("." #method, *this); }
#define __TV_COMPARED(T) \
    inline bool operator==(T a, T b) { return __tv_ask<bool>("same", a, b); } \
    inline bool operator!=(T a, T b) { return !__tv_ask<bool>("same", a, b); }

// What PyTorch's headers bring of the standard library

namespace std {
struct string {
    __TV_HANDLE(string)
    string(const char *text = "") : __TV_NEW("text", text) {}
    const char *c_str() const { return __tv_ask<const char *>("c_str", *this); }
    __TV_SIZE size() const { return __tv_ask<long>("len", *this); }
    bool empty() const { return !size(); }
};
__TV_COMPARED(string)
inline string operator+(string a, string b) { return __tv_ask<string>("text", a, b); }
template <class T> string to_string(T number) { return __tv_ask<string>("to_string", number); }
template <class T, class = decltype(T::__tv_id)> ostream &operator<<(ostream &out, T value) {
    return out << __tv_ask<string>("text", value).c_str();
}

#define __TV_EXCEPTION(T, python) struct T { long __tv_id; explicit T(string what) : __TV_NEW(python, what) {} };
__TV_EXCEPTION(runtime_error, "RuntimeError") __TV_EXCEPTION(logic_error, "RuntimeError")
__TV_EXCEPTION(invalid_argument, "ValueError") __TV_EXCEPTION(out_of_range, "IndexError")

struct nullopt_t {};
static nullopt_t nullopt;
template <class T> struct optional {
    __TV_HANDLE(optional)
    optional(nullopt_t = {}) : __tv_id(0) {}
    optional(T value) : __TV_NEW("value", value) {}
    bool has_value() const { return __tv_id; }
    explicit operator bool() const { return __tv_id; }
    T value() const { return __tv_ask<T>("value", *this); }
    T value_or(T other) const { return has_value() ? value() : other; }
    T operator*() const { return value(); }
    const T *operator->() const { return (const T *)this; }  // where T is a handle too
};

template <class... T> struct tuple {
    __TV_HANDLE(tuple)
    tuple(T... items) : __TV_NEW("tuple", items...) {}
};
template <class... T> tuple<T...> make_tuple(T... items) { return tuple<T...>(items...); }
template <int I, class... T> __type_pack_element<I, T...> get(tuple<T...> items) {
    return __tv_ask<__type_pack_element<I, T...>>("getitem", items, I);
}
template <class A, class B> struct __tv_tied {
    A *first;
    B *second;
    void operator=(tuple<A, B> items) { *first = get<0>(items), *second = get<1>(items); }
};
template <class A, class B> __tv_tied<A, B> tie(A &first, B &second) { return {&first, &second}; }
template <class T> T &move(T &value) { return value; }
}

namespace at {
using std::optional, std::nullopt;
template <class... A> std::string str(A... parts) { return __tv_ask<std::string>("text", parts...); }

// Dtypes, devices and options

using Dtype = ScalarType;
#define __TV_DTYPE(name, type) constexpr ScalarType name = ScalarType::type;
__TV_DTYPE(kByte, Byte) __TV_DTYPE(kUInt8, Byte) __TV_DTYPE(kU8, Byte) __TV_DTYPE(kBool, Bool)
__TV_DTYPE(kChar, Char) __TV_DTYPE(kInt8, Char) __TV_DTYPE(kI8, Char)
__TV_DTYPE(kShort, Short) __TV_DTYPE(kInt16, Short) __TV_DTYPE(kI16, Short)
__TV_DTYPE(kInt, Int) __TV_DTYPE(kInt32, Int) __TV_DTYPE(kI32, Int)
__TV_DTYPE(kLong, Long) __TV_DTYPE(kInt64, Long) __TV_DTYPE(kI64, Long)
__TV_DTYPE(kHalf, Half) __TV_DTYPE(kFloat16, Half) __TV_DTYPE(kF16, Half) __TV_DTYPE(kBFloat16, BFloat16)
__TV_DTYPE(kFloat, Float) __TV_DTYPE(kFloat32, Float) __TV_DTYPE(kF32, Float)
__TV_DTYPE(kDouble, Double) __TV_DTYPE(kFloat64, Double) __TV_DTYPE(kF64, Double)
__TV_DTYPE(kComplexFloat, ComplexFloat) __TV_DTYPE(kComplexDouble, ComplexDouble)
constexpr DeviceType kCPU = DeviceType::CPU, kCUDA = DeviceType::CUDA;
constexpr Layout kStrided = Layout::Strided;
inline std::ostream &operator<<(std::ostream &out, ScalarType type) { return out << str(type); }
inline const char *toString(ScalarType type) { return str(type).c_str(); }

template <class T> struct CppTypeToScalarType;
template <class T> struct CppTypeToScalarType<const T> : CppTypeToScalarType<T> {};
#define __TV_ELEMENT(T, type) template <> struct CppTypeToScalarType<T> { static constexpr ScalarType value = type; };
__TV_ELEMENT(Half, kHalf) __TV_ELEMENT(BFloat16, kBFloat16)
__TV_ELEMENT(unsigned char, kByte) __TV_ELEMENT(signed char, kChar) __TV_ELEMENT(short, kShort) __TV_ELEMENT(int, kInt)
__TV_ELEMENT(long, kLong) __TV_ELEMENT(float, kFloat) __TV_ELEMENT(double, kDouble) __TV_ELEMENT(bool, kBool)

using DeviceIndex = signed char;
struct Device {
    __TV_HANDLE(Device)
    Device(DeviceType type, int index = -1) : __TV_NEW("device", type, index) {}
    Device(const char *name) : __TV_NEW("device", name) {}
    DeviceType type() const { return __tv_ask<bool>("is_cuda", *this) ? kCUDA : kCPU; }
    bool is_cuda() const { return type() == kCUDA; }
    bool is_cpu() const { return type() == kCPU; }
    DeviceIndex index() const { return __tv_ask<DeviceIndex>("index", *this); }
};
__TV_COMPARED(Device)

struct TensorOptions {
    __TV_HANDLE(TensorOptions)
    TensorOptions() : __TV_NEW("options") {}
    TensorOptions(ScalarType type) : __TV_NEW("options", type) {}
    TensorOptions(Device place) : __TV_NEW("options", place) {}
    TensorOptions(DeviceType place) : __TV_NEW("options", place) {}
    TensorOptions dtype(ScalarType type) const { return __tv_ask<TensorOptions>("options", *this, type); }
    TensorOptions device(Device place) const { return __tv_ask<TensorOptions>("options", *this, place); }
    TensorOptions device(DeviceType place, int index) const { return device(Device(place, index)); }
    TensorOptions layout(Layout) const { return *this; }
    TensorOptions memory_format(MemoryFormat format) const { return __tv_ask<TensorOptions>("options", *this, format); }
    TensorOptions requires_grad(bool wanted) const { return __tv_ask<TensorOptions>("requires_grad", *this, wanted); }
    __TV_ASKS(ScalarType, dtype) __TV_ASKS(Device, device)
};
inline TensorOptions dtype(ScalarType type) { return type; }
inline TensorOptions device(Device place) { return place; }
inline TensorOptions requires_grad(bool wanted = true) { return TensorOptions().requires_grad(wanted); }

// Tensors

struct IntArrayRef {
    __TV_HANDLE(IntArrayRef)
    template <class... N, class = std::enable_if_t<(std::is_integral_v<N> && ...)>>
    IntArrayRef(N... lengths) : __TV_NEW("tuple", long(lengths)...) {}
    IntArrayRef(std::vector<long> lengths) : __TV_NEW("value", lengths) {}
    __TV_SIZE size() const { return __tv_ask<long>("len", *this); }
    long operator[](long axis) const { return __tv_ask<long>("length_at", *this, axis); }
    long at(long axis) const { return (*this)[axis]; }
    long front() const { return (*this)[0]; }
    long back() const { return (*this)[size() - 1]; }
    bool equals(IntArrayRef other) const { return __tv_ask<bool>("same", *this, other); }
    const long *data() const { return __tv_ask<const long *>("lengths", *this); }
    const long *begin() const { return data(); }
    const long *end() const { return data() + size(); }
    std::vector<long> vec() const { return std::vector<long>(begin(), end()); }
};
__TV_COMPARED(IntArrayRef)

struct Scalar {
    __TV_HANDLE(Scalar)
    template <class T, class = std::enable_if_t<__is_arithmetic(T)>> Scalar(T number) : __TV_NEW("value", number) {}
    template <class T> T to() const { return __tv_ask<T>("value", *this); }
    int toInt() const { return to<int>(); }
    long toLong() const { return to<long>(); }
    float toFloat() const { return to<float>(); }
    double toDouble() const { return to<double>(); }
    bool toBool() const { return to<bool>(); }
};

struct __tv_tensor_type {  // what the old `type()` gives
    bool on_device;
    ScalarType scalar;
    bool is_cuda() const { return on_device; }
    ScalarType scalarType() const { return scalar; }
    operator ScalarType() const { return scalar; }
};

// Each of these is a method and a function. The second form of each is for a list in braces.
#define __TV_OPERATIONS(X) \
    X(abs) X(add) X(addmm) X(all) X(amax) X(amin) X(any) X(argmax) X(argmin) X(argsort) X(bmm) X(ceil) X(clamp) \
    X(clamp_max) X(clamp_min) X(clone) X(cos) X(cumsum) X(detach) X(diag) X(div) X(dot) X(eq) X(erf) X(exp) X(flatten) \
    X(flip) X(floor) X(gather) X(ge) X(gt) X(index_select) X(le) X(log) X(log_softmax) X(lt) X(masked_fill) X(matmul) \
    X(maximum) X(mean) X(minimum) X(mm) X(mul) X(narrow) X(ne) X(neg) X(permute) X(pow) X(prod) X(reciprocal) X(relu) \
    X(reshape) X(round) X(rsqrt) X(select) X(sigmoid) X(sin) X(softmax) X(sqrt) X(square) X(squeeze) X(sub) X(sum) X(t) \
    X(tanh) X(transpose) X(tril) X(triu) X(unsqueeze)
#define __TV_METHODS(X) \
    X(add_) X(clamp_) X(contiguous) X(copy_) X(cpu) X(cuda) X(div_) X(expand) X(expand_as) X(fill_) X(mul_) X(new_empty) \
    X(new_full) X(new_ones) X(new_zeros) X(repeat) X(reshape_as) X(resize_) X(slice) X(sub_) X(to) X(toType) X(type_as) \
    X(view) X(view_as) X(zero_)
#define __TV_METHOD(name) \
    template <class... A> Tensor name(A... rest) const { return __tv_ask<Tensor>("." #name, *this, rest...); } \
    template <class... A> Tensor name(IntArrayRef list, A... rest) const { return __tv_ask<Tensor>("." #name, *this, list, rest...); }
#define __TV_WITH_INDICES(name) template <class... A> std::tuple<Tensor, Tensor> name(long first, A... rest) const { \
    return __tv_ask<std::tuple<Tensor, Tensor>>("." #name, *this, first, rest...); }
#define __TV_IN_PLACE(op, name) template <class T> const Tensor &operator op(T other) const { name(other); return *this; }
#define __TV_ACCESS(name, I) \
    template <class T, __TV_SIZE N, template <class> class Traits = DefaultPtrTraits, class Index = I> \
    TensorAccessor<T, N, Traits, Index> name() const { \
        __tv_ask<bool>("check_axes", *this, N); \
        return {data_ptr<T>(), __tv_axes_from<Index, N>(0)}; \
    }

struct Tensor {
    __TV_HANDLE(Tensor)
    Tensor() : __tv_id(0) {}
    Tensor(const Tensor &) = default;
    Tensor &operator=(const Tensor &) & = default;
    void operator=(const Tensor &values) && { copy_(values); }  // as in `out[i] = x`
    void operator=(Scalar value) && { fill_(value); }
    bool defined() const { return __tv_id; }
    __TV_ASKS(long, dim) __TV_ASKS(long, ndimension) __TV_ASKS(long, numel) __TV_ASKS(long, element_size)
    __TV_ASKS(long, itemsize) __TV_ASKS(long, nbytes) __TV_ASKS(long, storage_offset) __TV_ASKS(int, get_device)
    __TV_ASKS(bool, is_cuda) __TV_ASKS(bool, is_cpu) __TV_ASKS(bool, is_floating_point) __TV_ASKS(bool, requires_grad)
    __TV_ASKS(ScalarType, dtype) __TV_ASKS(Device, device) __TV_ASKS(Scalar, item)
    __TV_ASKS(Tensor, max) __TV_ASKS(Tensor, min) __TV_ASKS(Tensor, norm)
    __TV_WITH_INDICES(max) __TV_WITH_INDICES(min) __TV_WITH_INDICES(topk)
    std::tuple<Tensor, Tensor> sort(long axis = -1, bool descending = false) const { return sort(true, axis, descending); }
    std::tuple<Tensor, Tensor> sort(bool, long axis, bool descending) const {
        return __tv_ask<std::tuple<Tensor, Tensor>>("sort", *this, axis, descending);
    }
    ScalarType scalar_type() const { return dtype(); }
    __tv_tensor_type type() const { return {is_cuda(), dtype()}; }
    TensorOptions options() const { return __tv_ask<TensorOptions>("options", dtype(), device()); }
    long size(long axis) const { return __tv_ask<long>(".size", *this, axis); }
    long stride(long axis) const { return __tv_ask<long>(".stride", *this, axis); }
    IntArrayRef sizes() const { return __tv_ask<IntArrayRef>(".shape", *this); }
    IntArrayRef strides() const { return __tv_ask<IntArrayRef>(".stride", *this); }
    bool is_same_size(Tensor other) const { return sizes() == other.sizes(); }
    bool is_contiguous(MemoryFormat format = MemoryFormat::Contiguous) const {
        return __tv_ask<bool>(".is_contiguous", *this, format);
    }
    template <class T> T item() const { return __tv_ask<T>(".item", *this); }
    Tensor operator[](long position) const { return select(0, position); }

    void *data_ptr() const { return __tv_ask<void *>("data_ptr", *this); }
    void *mutable_data_ptr() const { return data_ptr(); }
    const void *const_data_ptr() const { return data_ptr(); }
    template <class T> T *data_ptr() const { return __tv_ask<T *>("data_ptr", *this, CppTypeToScalarType<T>::value); }
    template <class T> T *data() const { return data_ptr<T>(); }
    template <class T> T *mutable_data_ptr() const { return data_ptr<T>(); }
    template <class T> const T *const_data_ptr() const { return data_ptr<T>(); }
    template <class I, __TV_SIZE N> __tv_axes<I, N> __tv_axes_from(long axis) const {
        if constexpr (N == 1) return {I(size(axis)), I(stride(axis))};
        else return {I(size(axis)), I(stride(axis)), __tv_axes_from<I, N - 1>(axis + 1)};
    }
    __TV_ACCESS(accessor, long) __TV_ACCESS(packed_accessor, long) __TV_ACCESS(generic_packed_accessor, long)
    __TV_ACCESS(packed_accessor32, int) __TV_ACCESS(packed_accessor64, long)

    __TV_OPERATIONS(__TV_METHOD) __TV_METHODS(__TV_METHOD)
    __TV_IN_PLACE(+=, add_) __TV_IN_PLACE(-=, sub_) __TV_IN_PLACE(*=, mul_) __TV_IN_PLACE(/=, div_)
    Tensor operator-() const { return neg(); }
};

#define __TV_BINARY(op, name) \
    inline Tensor operator op(Tensor a, Tensor b) { return __tv_ask<Tensor>(name, a, b); } \
    inline Tensor operator op(Tensor a, Scalar b) { return __tv_ask<Tensor>(name, a, b); } \
    inline Tensor operator op(Scalar a, Tensor b) { return __tv_ask<Tensor>(name, a, b); }
__TV_BINARY(+, "add") __TV_BINARY(-, "sub") __TV_BINARY(*, "mul") __TV_BINARY(/, "truediv")
__TV_BINARY(<, "lt") __TV_BINARY(<=, "le") __TV_BINARY(>, "gt") __TV_BINARY(>=, "ge") __TV_BINARY(==, "eq") __TV_BINARY(!=, "ne")

#define __TV_AS_FUNCTION(name) \
    template <class... A> auto name(Tensor self, A... rest) { return self.name(rest...); } \
    template <class... A> auto name(Tensor self, IntArrayRef list, A... rest) { return self.name(list, rest...); }
__TV_OPERATIONS(__TV_AS_FUNCTION)
__TV_AS_FUNCTION(max) __TV_AS_FUNCTION(min) __TV_AS_FUNCTION(norm) __TV_AS_FUNCTION(sort) __TV_AS_FUNCTION(topk)
inline Tensor max(Tensor a, Tensor b) { return a.maximum(b); }
inline Tensor min(Tensor a, Tensor b) { return a.minimum(b); }

#define __TV_FUNCTION(name, First) \
    template <class... A> Tensor name(First first, A... rest) { return __tv_ask<Tensor>("torch." #name, first, rest...); }
__TV_FUNCTION(empty, IntArrayRef) __TV_FUNCTION(zeros, IntArrayRef) __TV_FUNCTION(ones, IntArrayRef)
__TV_FUNCTION(rand, IntArrayRef) __TV_FUNCTION(randn, IntArrayRef) __TV_FUNCTION(arange, Scalar) __TV_FUNCTION(eye, long)
__TV_FUNCTION(empty_like, Tensor) __TV_FUNCTION(zeros_like, Tensor) __TV_FUNCTION(ones_like, Tensor)
__TV_FUNCTION(full_like, Tensor) __TV_FUNCTION(rand_like, Tensor) __TV_FUNCTION(randn_like, Tensor)
__TV_FUNCTION(where, Tensor) __TV_FUNCTION(cat, std::vector<Tensor>) __TV_FUNCTION(stack, std::vector<Tensor>)
__TV_FUNCTION(full, IntArrayRef) __TV_FUNCTION(tensor, Scalar)
template <class T, class... A> Tensor tensor(std::vector<T> items, A... rest) { return __tv_ask<Tensor>("torch.tensor", items, rest...); }
template <class T, class... A> Tensor tensor(std::initializer_list<T> items, A... rest) { return tensor(std::vector<T>(items), rest...); }
inline Device device_of(Tensor tensor) { return tensor.device(); }

// There is one device, and PyTorch's work is all in its default stream.

struct DeviceGuard { template <class... A> DeviceGuard(A...) {} };
using OptionalDeviceGuard = DeviceGuard;
namespace cuda {
using CUDAGuard = DeviceGuard;
using OptionalCUDAGuard = DeviceGuard;
struct CUDAStream {
    cudaStream_t stream() const { return 0; }
    operator cudaStream_t() const { return 0; }
    void synchronize() const { cudaStreamSynchronize(0); }
};
inline CUDAStream getCurrentCUDAStream(int = -1) { return {}; }
inline CUDAStream getDefaultCUDAStream(int = -1) { return {}; }
inline cudaDeviceProp *getCurrentDeviceProperties() {
    static cudaDeviceProp properties;
    cudaGetDeviceProperties(&properties, 0);
    return &properties;
}
inline int current_device() { return 0; }
inline int warp_size() { return 32; }
inline bool is_available() { return true; }
inline void synchronize(long = -1) { cudaDeviceSynchronize(); }
}
}

// Checks

#define AT_ERROR(...) throw std::runtime_error(at::str(__VA_ARGS__))
#define TORCH_CHECK(condition, ...) \
    if (!(condition)) { throw std::runtime_error(__tv_ask<std::string>("complaint", #condition, ##__VA_ARGS__)); }
#define TORCH_INTERNAL_ASSERT TORCH_CHECK
#define AT_ASSERT TORCH_CHECK
#define AT_ASSERTM TORCH_CHECK
#define __TV_CHECK(a, op, b) TORCH_CHECK((a) op (b), "Check failed: " #a " " #op " " #b " (", a, " vs. ", b, ").")
#define TORCH_CHECK_EQ(a, b) __TV_CHECK(a, ==, b)
#define TORCH_CHECK_NE(a, b) __TV_CHECK(a, !=, b)
#define TORCH_CHECK_LT(a, b) __TV_CHECK(a, <, b)
#define TORCH_CHECK_LE(a, b) __TV_CHECK(a, <=, b)
#define TORCH_CHECK_GT(a, b) __TV_CHECK(a, >, b)
#define TORCH_CHECK_GE(a, b) __TV_CHECK(a, >=, b)
inline void __tv_check_cuda(cudaError_t error) { TORCH_CHECK(!error, "CUDA error: ", cudaGetErrorString(error)) }
#define C10_CUDA_CHECK(call) __tv_check_cuda(call)
#define AT_CUDA_CHECK C10_CUDA_CHECK
#define C10_CUDA_KERNEL_LAUNCH_CHECK() C10_CUDA_CHECK(cudaGetLastError())

// Dispatch on a dtype. Of the further types that an `_AND` form names, only the floats of 16 bits are served.

#define __TV_CASE(T, ...) if (__tv_type == at::CppTypeToScalarType<T>::value) { using scalar_t = T; __VA_ARGS__(); } else
#define __TV_FLOATING(...) __TV_CASE(float, __VA_ARGS__) __TV_CASE(double, __VA_ARGS__)
#define __TV_INTEGRAL(...) __TV_CASE(unsigned char, __VA_ARGS__) __TV_CASE(signed char, __VA_ARGS__) \
    __TV_CASE(short, __VA_ARGS__) __TV_CASE(int, __VA_ARGS__) __TV_CASE(long, __VA_ARGS__)
#define __TV_ALL(...) __TV_FLOATING(__VA_ARGS__) __TV_INTEGRAL(__VA_ARGS__)
#define __TV_DISPATCH(CASES, type, name, ...) do { \
    const at::ScalarType __tv_type = type; \
    CASES(__VA_ARGS__) __tv_ask<bool>("not_dispatched", name, __tv_type, false); } while (0)
// The body may not compile for a type that is not named, so that case is given `float`, and is never taken.
#define __TV_IF_NAMED(T, a, b, ...) \
    if ((a == at::k##T || b == at::k##T) && __tv_type == at::k##T) \
    { using scalar_t = std::conditional_t<a == at::k##T || b == at::k##T, at::T, float>; __VA_ARGS__(); } else
#define __TV_DISPATCH_AND(CASES, a, b, type, name, ...) do { \
    const at::ScalarType __tv_type = type; \
    CASES(__VA_ARGS__) __TV_IF_NAMED(Half, a, b, __VA_ARGS__) __TV_IF_NAMED(BFloat16, a, b, __VA_ARGS__) \
    __tv_ask<bool>("not_dispatched", name, __tv_type, __tv_type == a || __tv_type == b); } while (0)
#define AT_DISPATCH_FLOATING_TYPES(...) __TV_DISPATCH(__TV_FLOATING, __VA_ARGS__)
#define AT_DISPATCH_INTEGRAL_TYPES(...) __TV_DISPATCH(__TV_INTEGRAL, __VA_ARGS__)
#define AT_DISPATCH_ALL_TYPES(...) __TV_DISPATCH(__TV_ALL, __VA_ARGS__)
#define AT_DISPATCH_FLOATING_TYPES_AND_HALF(...) AT_DISPATCH_FLOATING_TYPES_AND(at::kHalf, __VA_ARGS__)
#define AT_DISPATCH_FLOATING_TYPES_AND(a, ...) AT_DISPATCH_FLOATING_TYPES_AND2(a, a, __VA_ARGS__)
#define AT_DISPATCH_FLOATING_TYPES_AND2(a, b, ...) __TV_DISPATCH_AND(__TV_FLOATING, a, b, __VA_ARGS__)
#define AT_DISPATCH_ALL_TYPES_AND(a, ...) AT_DISPATCH_ALL_TYPES_AND2(a, a, __VA_ARGS__)
#define AT_DISPATCH_ALL_TYPES_AND2(a, b, ...) __TV_DISPATCH_AND(__TV_ALL, a, b, __VA_ARGS__)

// A module's bindings are read, and never run. `def` passes on the text of its arguments, with their macros expanded.

struct __tv_module {
    __tv_module &__tv_bind(const char *name, const char *text);
    const char *&doc();
};
#define PYBIND11_MODULE(name, module) void __tv_bindings(__tv_module &module)
#define __TV_TEXT(...) #__VA_ARGS__
#define def(name, ...) __tv_bind(name, __TV_TEXT(__VA_ARGS__))
