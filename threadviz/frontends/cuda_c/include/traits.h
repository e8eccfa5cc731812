// The rest of <type_traits> and <concepts> that templates of kernels use. It all works at compile time.

namespace std {
template <class T, T given> struct integral_constant {
    static constexpr T value = given;
    constexpr operator T() const { return given; }
};
template <bool given> using bool_constant = integral_constant<bool, given>;
using true_type = bool_constant<true>;
using false_type = bool_constant<false>;

#define __TV_ASKS(name) \
    template <class T> struct name { static constexpr bool value = __##name(T); }; \
    template <class T> constexpr bool name##_v = __##name(T);
__TV_ASKS(is_arithmetic) __TV_ASKS(is_signed) __TV_ASKS(is_unsigned) __TV_ASKS(is_pointer) __TV_ASKS(is_const)
__TV_ASKS(is_enum) __TV_ASKS(is_class) __TV_ASKS(is_trivially_copyable) __TV_ASKS(is_standard_layout)
#undef __TV_ASKS

#define __TV_MAKES(name, builtin) \
    template <class T> struct name { using type = builtin(T); }; \
    template <class T> using name##_t = builtin(T);
__TV_MAKES(make_signed, __make_signed) __TV_MAKES(make_unsigned, __make_unsigned) __TV_MAKES(decay, __decay)
__TV_MAKES(remove_const, __remove_const) __TV_MAKES(remove_cv, __remove_cv)
__TV_MAKES(remove_pointer, __remove_pointer) __TV_MAKES(remove_reference, __remove_reference_t)
#undef __TV_MAKES

#if __cplusplus >= 202002L
template <class T> concept integral = is_integral_v<T>;
template <class T> concept floating_point = is_floating_point_v<T>;
template <class A, class B> concept same_as = is_same_v<A, B>;
#endif
}
