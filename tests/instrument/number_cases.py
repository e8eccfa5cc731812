"""The expressions on which the engines are compared, in Python and in CUDA C.

By default each operation is tried in every type that it computes in, and on the mixes of types that take a path of
their own. `differential.WIDE` tries all mixes, less those that the front end refuses.
"""

from itertools import product

import numpy as np
from differential import C_NAMES, COMPLEXES, FLOATS, INTEGERS, NUMBERS, REALS, WIDE, Case

from threadviz.frontends.python.promotion import arithmetic_types
from threadviz.model.intrinsics import C_FUNCTIONS

COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")


def some(types, chosen):
    """All of the types in a wide run, and otherwise the chosen ones."""
    return types if WIDE else chosen.split()


def pairs(types, chosen):
    return list(product(types, types)) if WIDE else [tuple(each.split(",")) for each in chosen.split()]


# Python


def _power(base, exponent, x, y):
    """`x ** y`, where it does not raise: for the lowest exponent, or for the reciprocal of a power that is 0."""
    base, exponent = arithmetic_types("**", np.dtype(base), np.dtype(exponent)).parameters
    if exponent.kind != "i":
        return Case(f"{x} ** {y}")
    tests = [f"np.{exponent}({y}) != {np.iinfo(exponent).min}"]
    if base.kind == "f":
        tests.append(f"({y} >= 0 or {y} < -65536 or {x} ** np.{exponent}(0 - {y}) != 0)")
    return Case(f"{x} ** {y}", where=" and ".join(tests))


def _binary(op, left, right):
    x, y = f"x_{left}", f"y_{right}"
    if op == "**":
        return _power(left, right, x, y)
    return Case(f"{x} {op} {y}", where=f"{y} != 0" if op == "/" and {left, right} & {*COMPLEXES} else "")


def python_operators():
    reals = "i8,i8 u8,u8 f4,f4 f8,f8 i4,u8 u1,u4 f4,i8"
    mixes = f"{reals} c8,c8 c16,c16 c8,f4"
    yield from (_binary(op, *pair) for op in "+-*/" for pair in pairs(NUMBERS, mixes))
    yield from (_binary(op, *pair) for op in ("//", "%") for pair in pairs(NUMBERS, reals))
    yield from (_binary("**", *pair) for pair in pairs(NUMBERS, f"{mixes} u8,i8 f4,i4 f8,i1 f8,u8 b1,b1"))
    yield from (_binary(op, *pair) for op in "&|^" for pair in pairs(NUMBERS, "b1,b1 i1,u8 u4,u8"))
    yield from (_binary(op, *pair) for op in ("<<", ">>") for pair in pairs(NUMBERS, "i8,i8 u8,u8 i1,u4 u4,i4"))
    yield from (f"x_{code} {op} {count}" for op in ("<<", ">>") for code in ("i4", "u8") for count in (5, 63))
    yield from (_binary(op, *pair) for op in COMPARISONS for pair in pairs(NUMBERS, "i4,u4 i8,u8 f4,f4 i8,f4"))
    yield from ("x_c8 == y_c16", "x_c8 != y_f4")
    yield from (f"{op}x_{code}" for op in ("-", "+", "not ") for code in some(NUMBERS, "b1 i1 u4 i8 f4 c8"))
    yield from (f"~x_{code}" for code in some(NUMBERS, "b1 i1 u4 i8"))
    for left, right in pairs(NUMBERS, "i8,u8 b1,f4 i2,c8"):
        yield from (f"x_{left} and y_{right}", f"x_{left} or y_{right}", f"x_{left} if z_f4 else y_{right}")
    yield from ("~(x_b1 if y_b1 else z_i4)", "~int(x_b1)", "~np.int8(x_b1)", "(x_i8, y_i8, z_i8)[x_u1 % 3]")
    yield from ("(x_i8 * y_i8 + z_i8) // 3", "x_i8 + 1 > x_i8", "x_i4 * y_i4 * z_i4 * x_u4 >> 7", "abs(x_i8) < 0")
    yield from ("abs(x_i8 ** 2)", "x_i8 ** 4 < 0", "x_i8 ** (2 + 2 * y_b1) >> 63")


def python_constants():
    """LLVM rewrites an operation that has a constant operand, and works out one that has two."""
    for code in some(REALS, "i8 f4"):
        yield from (f"x_{code} {op} {n}" for op in ("//", "%", "/") for n in some(["0", "-1", "8", "-0.0"], "0 -1"))
    for code in some((*INTEGERS, *COMPLEXES), "i8 u8 c8"):
        yield from (f"x_{code} ** {exponent}" for exponent in (2, 5, -3, 70001))
    for code in FLOATS:
        yield from (f"x_{code} ** {exponent}" for exponent in (0, 2, 7, 70001, -70001))
        yield Case(f"x_{code} ** -3", where=f"x_{code} ** 3 != 0")
        yield from (f"{name}(x_{code}, {zero})" for name in ("min", "max") for zero in ("0.0", "np.float32(-0.0)"))
        # It puts a product, a root or a quotient in the place of `pow` here, which may change the last bit.
        real = f"np.float{8 * int(code[1])}"
        yield from (Case(f"x_{code} ** {real}({exponent})", ulps=1) for exponent in (2, 0.5, -1))
        yield from (f"{real}({base}) ** x_{code}" for base in (2, 8, 10))
        yield f"math.pow({real}(8), x_{code})"
    yield from ("np.uint64(3) ** np.uint64(70001)", "np.int32(-3) ** 70001", "np.int64(-2**63) // np.int8(-1)")
    yield from ("min(0.0, -0.0)", "max(-0.0, 0.0)", "math.ldexp(1.5, 1e30)", "np.int32(1e30)", "np.uint8(math.nan)")
    yield from ("math.frexp(math.inf)[1]", "18446744073709551615 + x_u8", "np.float32(16777217) - x_i1", "x_c8 * 1j")


def python_conversions():
    names = {code: np.dtype(code).name for code in (*NUMBERS, "f2")} | {"b1": "bool_"}
    casts = [*product(FLOATS, INTEGERS), *product(("i8", "u8", "i4", "f8"), ("f2", "f4", "f8", "c8", "b1"))]
    casts += pairs(NUMBERS, "i1,u8 u4,i2 u8,i8 i8,u1 b1,i1 b1,f4 b1,c16 c16,c8 c8,c16 f4,f2")
    casts += [(code, "f2") for code in some(REALS, "u2")]
    yield from (f"np.{names[target]}(x_{source})" for source, target in dict.fromkeys(casts))
    views = "f4,i4 u4,f4 f8,u8 i8,f8 c8,i8 u8,c8 i1,u1 i2,b1 f8,i4 i2,u8"
    yield from (f"x_{source}.view(np.{names[target]})" for source, target in pairs(NUMBERS, views))
    yield from ("x_u4.view(np.float32).view(np.uint32)", "x_u8.view(np.complex64).view(np.uint64)")
    yield from ("np.float16(x_f4) * np.float16(y_f4)", "np.float16(x_f4 / 1024)")
    for source, target in pairs((*NUMBERS, "f2"), "f8,u1 f4,i8 u8,f4 i8,i2 f8,b1 b1,c8 c16,c8 f8,f2"):
        yield Case("$[0]", f"$ = cuda.local.array(1, np.{names[target]})\n$[0] = x_{source}")


def _calls(template, types, chosen):
    """The template with each choice of types for its `{}`."""
    choices = product(types, repeat=template.count("{}")) if WIDE else (each.split(",") for each in chosen.split())
    return (template.format(*choice) for choice in choices)


def python_functions():
    """Those that C lacks or types otherwise. The others are among C's cases, and here only in a wide run."""
    for name in ("math.degrees", "math.radians", "math.sin", "math.floor", "math.isinf", "float", "int", "round"):
        yield from _calls(f"{name}(x_{{}})", NUMBERS, "f4 f8 u8")
    for name, item in product(("frexp", "modf"), (0, 1)):
        yield from _calls(f"math.{name}(x_{{}})[{item}]", NUMBERS, "f4 f8")
    yield from _calls("abs(x_{})", NUMBERS, "b1 i1 i8 u8 f4 c8 c16")
    for name in ("popc", "clz", "ffs", "brev"):
        yield from _calls(f"cuda.{name}(x_{{}})", NUMBERS, "i1 i8 u8")
    for name in ("min", "max"):
        yield from _calls(f"{name}(x_{{}}, y_{{}})", NUMBERS, "b1,b1 i1,u1 u8,u8 i8,u8 f4,i2")
    yield from _calls("math.pow(x_{}, y_{})", NUMBERS, "f4,i4 f4,i8 i8,i8")
    yield from _calls("math.ldexp(x_{}, y_{})", NUMBERS, "f4,i8 f8,f8 i8,u4")
    for number, digits in pairs(REALS, "f4,i4 f8,i8 f8,i1 i8,u1 f8,f4"):
        yield Case(f"round(x_{number}, y_{digits})", where=f"np.int64(y_{digits}) != -2**63")
    yield from (f"round(x_{code}, {digits})" for code in FLOATS for digits in (2, -2, 30))
    if WIDE:
        for name in ("cos", "exp", "log", "sqrt", "gamma", "ceil", "isnan", "fabs"):
            yield from _calls(f"math.{name}(x_{{}})", NUMBERS, "")
        for name in ("atan2", "hypot", "copysign", "fmod", "nextafter", "remainder"):
            yield from _calls(f"math.{name}(x_{{}}, y_{{}})", ("b1", "i4", "u8", *FLOATS), "")


def _with_roots(name, code):
    """Numba's complex square root raises where the number is so small that half of it is 0."""
    tiny = f"abs(x_{code}.real) == 5e-324 or abs(x_{code}.imag) == 5e-324"
    return Case(f"cmath.{name}(x_{code})", where=f"not ({tiny})" if code in ("f8", "c16") else "")


def python_complex_functions():
    for code in some(NUMBERS, "c8 c16"):
        yield from (_with_roots(name, code) for name in ("sqrt", "asin", "acos", "asinh", "acosh"))
        for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh", "atan", "atanh", "exp", "log", "log10", "phase"):
            yield f"cmath.{name}(x_{code})"
        yield from (f"cmath.polar(x_{code})[{item}]" for item in (0, 1))
    for template in ("cmath.isnan(x_{})", "cmath.isinf(x_{})", "cmath.isfinite(x_{})", "complex(x_{})"):
        yield from _calls(template, NUMBERS, "c8 f4")
    for template in ("x_{}.real", "x_{}.imag", "x_{}.conjugate()"):
        yield from _calls(template, NUMBERS, "c8 i1 f8")
    yield from _calls("complex(x_{}, y_{})", NUMBERS, "f4,f4 u8,f4")
    yield from _calls("cmath.rect(x_{}, y_{})", NUMBERS, "f4,f4 f8,f8 f8,f4 f4,f8")


def python_variables():
    """Variables whose type depends on the path, and those that some path leaves unset."""
    for first, second in pairs(NUMBERS, "i8,f4 i8,u8 b1,i1 i2,f4 f4,c8 u8,c8 i1,u1"):
        branch = f"$ = x_{first}\nif z_b1:\n    $ = y_{second}"
        yield from (Case("$", branch), Case("$ * $ - $", branch))
    yield Case("$", "$ = x_i8\nif z_b1:\n    $ = y_u8\nif y_b1:\n    $ = z_c8")
    yield Case("$", "$ = x_i2\nif z_b1:\n    $ = y_u2\nelif y_b1:\n    $ = z_f4")
    yield Case("$", "$ = x_f4\nfor _ in range(y_u1 % 3):\n    $ = $ * y_f4 + 1")
    yield Case("$", "$ = x_u8\nwhile $ > 5:\n    $ = $ // 1000 - y_b1")
    yield Case("~$", "$ = x_b1\nif z_b1:\n    $ = y_i4")
    for code in some(NUMBERS, "b1 u1 f4 c8"):
        yield Case("-$", f"if z_b1:\n    $ = x_{code}")
    yield Case("-$", "if z_b1:\n    $ = x_i4\nelif y_b1:\n    $ = x_f4")
    yield Case("$", "if z_b1:\n    $ = 7\nelif y_b1:\n    $ = 7")
    yield Case("$", "$seven = 7\nif z_b1:\n    $ = $seven\nelif y_b1:\n    $ = 7")
    yield Case("$s", "if z_b1:\n    $ = True\n$s = $\n$ = x_f4")
    # A first trip's types are not the later ones', and Numba's type for the product holds both.
    yield Case("$", "$ = x_u4\nfor _ in range(2):\n    $ = $ * $ % 1000003")
    yield Case("$", "$ = x_i1\nfor _ in range(2):\n    $root = math.sqrt($) * y_f4\n    $ = np.float32($root * $root)")
    yield Case("$s >> 1", "$ = x_u4\nfor _ in range(y_b1):\n    $ = 9\n$s = $ * y_u4")
    yield Case("$", "for $ in range(x_i1, y_i1):\n    pass")
    yield Case("$s", "$s = 0.0\nfor $k in range(3):\n    if $k == y_u1 % 4:\n        $ = x_f4\n    $s += $")
    yield Case("$s", "$s = 0\nif z_b1:\n    $ = y_i4\nfor $k in range(3):\n    $s += $\n    $ = x_i4 + $k")


def _loop(bounds, where=""):
    """A hash of the first values of a loop's counter."""
    lines = [f"for $k in range({bounds}):", "    $ = $ * 31 + np.int64($k) + 1", "    $n += 1", "    if $n == 3: break"]
    if where:
        lines = [f"if {where}:", *(f"    {line}" for line in lines)]
    return Case("$", "\n".join(["$ = 0", "$n = 0", *lines]))


def python_ranges():
    for start, stop in pairs(REALS, "i4,i4 i8,i8 u8,u8 i1,u8 u4,u4 f8,f8 i4,f4"):
        yield _loop(f"x_{start}, y_{stop}")
    for code in some(INTEGERS, "i4 i8 u8"):
        yield from (_loop(f"x_{code}"), _loop(f"x_{code}, y_{code}, -1"), _loop(f"x_{code}, y_{code}, 7"))
        yield _loop(f"x_{code}, y_{code}, z_{code}", where=f"z_{code} != 0")
        yield _loop(f"x_{code}, y_{code}, np.{np.dtype(code)}(-1 - z_b1)")
        yield Case(f"len(range(x_{code}, y_{code}, 3))")
    yield _loop("x_i4, y_i4, z_f4", where="z_f4 >= 1")


PYTHON = {
    "operators": python_operators,
    "constants": python_constants,
    "conversions": python_conversions,
    "functions": python_functions,
    "complex_functions": python_complex_functions,
    "variables": python_variables,
    "ranges": python_ranges,
}

# CUDA C


def c_operators():
    mixes = "i4,i4 u4,u4 i8,i8 u8,u8 i1,u2 i4,u4"
    for op in ("+", "-", "*", "/", "%", "<<", ">>"):
        yield from (f"x_{left} {op} y_{right}" for left, right in pairs(("b1", *INTEGERS), mixes))
    for op in "&|^":
        yield from (f"x_{left} {op} y_{right}" for left, right in pairs(("b1", *INTEGERS), "i4,u4 i1,u8"))
    for op in "+-*/":
        yield from (f"x_{left} {op} y_{right}" for left in FLOATS for right in some(REALS, "f4"))
    for op in COMPARISONS:
        yield from (f"x_{left} {op} y_{right}" for left, right in pairs(REALS, "i4,u4 i8,f4"))
    yield from (f"{op}x_{code}" for op in "-!" for code in some(REALS, "b1 i4 u4 i8 f4"))
    yield from (f"~x_{code}" for code in some(("b1", *INTEGERS), "b1 u4 i8"))
    for code in some(INTEGERS, "i4 u4"):
        x, y, z = (f"{letter}_{code}" for letter in "xyz")
        yield from (f"{x} * {y} * {z} * {x} + {y}", f"({x} * {y} - {z}) / 7", f"{x} + 1 > {x}", f"{x} / -1")
        yield from (f"({x} << 31 << 31 << 5) + ({y} << 40)", f"({x} - {y}) >> 3", f"({x} ^ {y} * {z}) % 10u")
    yield from ("x_f4 && y_i8", "x_u1 || y_f8", "x_f4 ? y_i4 : z_u4", "x_f4 * y_f4 + z_f4")
    yield Case("$", "signed char $ = x_i1; $ += y_f4; $ <<= z_u1; $--;")


def c_conversions():
    casts = "f4,i1 f4,u2 f8,i4 f4,u4 f8,u8 f4,b1 u8,f4 i8,f4 u4,f4 f8,f4 i4,u8 u8,i2 i1,u4 b1,f8"
    yield from (f"({C_NAMES[target]})x_{source}" for source, target in pairs(REALS, casts))
    yield from ("__float_as_int(x_f4)", "__uint_as_float(x_u4)", "__float_as_uint(__int_as_float(x_i4))")
    yield from ("__double_as_longlong(x_f8)", "__longlong_as_double(x_i8)", "(int)(short)(x_i4 * y_i4)")
    # A pointer is an integer here, and that integer a pointer again.
    yield from (
        "(long long)(real + x_i8)",
        "(long long)((char *)real - x_i8 + y_i4)",
        "(long long)((int *)x_i8 + y_i8)",
    )
    yield from ("(char *)x_i8 - (char *)y_i8", "(real + x_u8) - (real + y_i4)")


def c_functions():
    counts = C_FUNCTIONS | {"pow": 2} | dict.fromkeys(("rsqrt", "rcbrt", "sinpi", "cospi", "normcdf", "round"), 1)
    counts |= dict.fromkeys(("isnan", "isinf", "isfinite", "signbit", "abs"), 1)
    for (name, count), code in product(counts.items(), FLOATS):
        yield f"{name}({', '.join(f'{letter}_{code}' for letter in 'xyz'[:count])})"
    for code in FLOATS:
        yield from (f"ldexp(x_{code}, y_i4)", f"exp10(x_{code})")
    yield from (f"{name}(x_{code}, y_{code})" for name in ("min", "max") for code in some(REALS, "i4 u8 f4"))
    yield from ("abs(x_i4)", "llabs(x_i8)", "__mulhi(x_i4, y_i4)", "__mul24(x_i4, y_i4)", "lroundf(x_f4)")
    yield from (f"__{name}" for each in ("popc", "clz", "ffs", "brev") for name in (f"{each}(x_i4)", f"{each}ll(x_i8)"))


C = {"operators": c_operators, "conversions": c_conversions, "functions": c_functions}
