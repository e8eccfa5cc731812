"""Seeded, generated expressions and loops. None has undefined behaviour, given that signed integers wrap."""

import random

import numpy as np
import pytest

TYPES = ["bool", "signed char", "unsigned char", "short", "unsigned short", "int", "unsigned", "long", "unsigned long"]
LITERALS = ["0", "1", "-1", "3", "-7", "255", "65536", "2147483647", "4000000000u", "5u", "-9L", "1UL << 63", "'a'"]
EDGES = [0, 1, -1, 2, -3, 127, 128, 255, -32768, 65535, 2**31 - 1, -(2**31)]
VARIABLES = [f"x{n}" for n in range(len(TYPES))]


class Generator:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.pick = self.random.choice
        self.loops = 0

    def expression(self, depth):
        if depth == 0:
            return self.pick(VARIABLES) if self.random.random() < 0.8 else f"({self.pick(LITERALS)})"
        a, b = self.expression(depth - 1), self.expression(self.random.randrange(depth))
        return self.pick(
            [
                *[f"({a} {self.pick('+-*&|^')} {b})"] * 4,
                f"({a} {self.pick(['<', '<=', '>', '>=', '==', '!=', '&&', '||'])} {b})",
                f"({a} {self.pick('/%')} ({b} & ~1 | 2))",  # neither 0 nor -1
                f"({a} {self.pick('/%')} {self.pick(['3', '-5', '8', '7u', '-4L'])})",
                f"({a} {self.pick(['<<', '>>'])} ({b} & 31))",
                f"({self.pick('-~!+')}{a})",
                f"(({self.pick(TYPES)}){a})",
                f"({self.expression(0)} ? {a} : {b})",
                f"(int)((short){a} * 0.75f)",
                f"({a} < {self.pick(['2.5', '-0.5f', '1e10'])})",
            ]
        )

    def effect(self):
        target, other = self.random.sample(VARIABLES[1:], 2)
        return self.pick(
            [
                f"{target} {self.pick(['', *'+-*&|^'])}= {self.expression(2)};",
                f"{target} {self.pick('/%')}= {self.pick(['3', '-6', '10u'])};",
                f"{target} {self.pick(['<<', '>>'])}= {self.expression(0)} & 7;",
                f"{target} = {self.pick([f'{other}++', f'--{other}', f'({other} += 3)', f'({other}--, {other})'])};",
                f"{self.expression(1)} {self.pick(['&&', '||'])} {target}++;",
                f"{target} = {self.expression(1)} ? {other}++ : --{other};",
            ]
        )

    def statement(self, depth, jumps=("return x5 ^ 1",)):
        if depth == 0:
            return self.effect() if self.random.random() < 0.7 else f"if ({self.expression(1)} & 1) {self.pick(jumps)};"
        self.loops += 1
        i, kind = f"i{self.loops}", self.pick(["for", "while", "do", "switch", "if"])
        inner = jumps if kind == "if" else (*jumps, "break") if kind == "switch" else (*jumps, "break", "continue")
        first, second = self.statement(depth - 1, inner), self.statement(self.random.randrange(depth), inner)
        return {
            "for": f"for (int {i} = 0; {i} < 4; {i}++, x7 += {i}) {{ {first} {second} }}",
            "while": f"{{ int {i} = 3; while ({i}--) {{ {first} {second} }} }}",
            "do": f"{{ int {i} = 0; do {{ {first} {second} }} while (++{i} < 3); }}",
            "switch": f"switch ({self.expression(1)} & 3) {{ case 0: {first} default: {second} break; case 2: x6++; }}",
            "if": f"if ({self.expression(1)}) {{ {first} }} else {{ {second} }}",
        }[kind]

    def program(self, expressions, statements):
        references = ", ".join(f"{ctype} &{name}" for ctype, name in zip(TYPES, VARIABLES, strict=True))
        lines = [f"__device__ int f{n}({references}) {{ {self.statement(3)} return 0; }}" for n in range(statements)]
        lines.append("__device__ void run(long long *out, const int *in) {")
        lines += [f"{ctype} x{n} = in[{n % 8}] * {3_000_000_019 if n > 6 else 1};" for n, ctype in enumerate(TYPES)]
        lines.append("unsigned long sum = 0;")  # a store takes far longer to compile than an expression
        lines.append("sum = (x7 * x7 < -0.5f) + x6 * 4000000000u * x5 * x6 / 3;")  # past 64 bits, which LLVM exploits
        for n in range(expressions):
            lines.append(f"sum = sum * 31 + {self.expression(3)};" + " *out++ = sum;" * (n % 5 == 4))
        for n in range(statements):
            lines.append(f"sum = f{n}({', '.join(VARIABLES)}); *out++ = sum + {' * 3 + '.join(VARIABLES)};")
        return "\n".join([*lines, "}"])


def inputs(seed):
    rng = np.random.default_rng(seed)
    return np.concatenate(
        [rng.choice(EDGES, (32, 8)), rng.integers(-(2**31), 2**31, (16, 8)), rng.integers(-9, 9, (16, 8))]
    )


@pytest.mark.parametrize("seed", [0])
def test_expressions(seed, same_as_gpp):
    same_as_gpp(Generator(seed).program(expressions=50, statements=0), inputs(seed))


@pytest.mark.parametrize("seed", [0])
def test_loops_and_jumps(seed, same_as_gpp):
    same_as_gpp(Generator(seed).program(expressions=0, statements=4), inputs(seed))
