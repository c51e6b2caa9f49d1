"""The small functions that a header may need. They stand in for libm, which firmware may lack."""

import math
from functools import cache
from string import Template

from sideband import ctext
from sideband.compiler.layers.columns import TANH_LIMIT, TANH_P, TANH_Q
from sideband.compiler.layers.distances import EXP2_FLOOR, EXP2_TERMS
from sideband.compiler.layers.outputs import FAINT, VANISHED

# In these, %name is a value that depends on the precision, and %f the suffix of a constant.
_HELPERS = {
    "abs": """\
static inline REAL $_abs(REAL x)
{
#ifdef __GNUC__
    return __builtin_fabs%f(x);
#else
    return x < 0 ? -x : x;
#endif
}""",
    "bits": """\
static inline %uint $_bits(REAL x)
{
    union { REAL real; %uint bits; } word = {x};
    return word.bits;
}""",
    "from_bits": """\
static inline REAL $_from_bits(%uint bits)
{
    union { %uint bits; REAL real; } word = {bits};
    return word.real;
}""",
    "finite": """\
/* By the bits, so that it holds under -ffast-math too. */
static inline int $_finite(REAL x)
{
    return (%uint)($_bits(x) << 1) < %infinity;
}""",
    "missing": """\
static inline int $_missing(REAL x)
{
    return (%uint)($_bits(x) << 1) > %infinity; /* NaN */
}""",
    "single": """\
static inline REAL $_single(REAL x)
{
    return (REAL)(float)x;
}""",
    "all_finite": """\
static inline int $_all_finite(const REAL *x, int count)
{
    for (int i = 0; i < count; i++) {
        if (!$_finite(x[i])) {
            return 0;
        }
    }
    return 1;
}""",
    "largest": """\
/* The index of the largest value; of equals, the first. */
static inline int $_largest(const REAL *x, int count)
{
    int best = 0;
    for (int i = 1; i < count; i++) {
        if (x[i] > x[best]) {
            best = i;
        }
    }
    return best;
}""",
    "exp2": """\
/* 2 to the power x, for x up to 0.5. It ends at the smallest power that is a normal number. */
static inline REAL $_exp2(REAL x)
{
    x = x > -%range ? x : -%range;
    const int32_t whole = (int32_t)(x - 0.5%f);
    const REAL rest = x - (REAL)whole;
%exp2
    return $_from_bits($_bits(p) + ((%uint)whole << %mantissa));
}""",
    "decay": """\
/* e to the power -x, for x from 0 up. NaN stays NaN. */
static REAL $_decay(REAL x)
{
    return x < %underflow ? $_exp2(x * -%log2e) : x > 0 ? 0 : x;
}""",
    "logistic": """\
static REAL $_logistic(REAL x)
{
    const REAL e = $_decay($_abs(x));
    return (x > 0 ? 1 : e) / (1 + e);
}""",
    "tanh": """\
static REAL $_tanh(REAL x)
{
    const REAL z = x * x;
    if (z < %small) { /* where 1 - e would lose digits */
        return x * (945 + z * (105 + z)) / (945 + z * (420 + z * 15));
    }
    const REAL e = $_decay(2 * $_abs(x));
    return (x > 0 ? 1 - e : e - 1) / (1 + e);
}""",
    "rational_tanh": """\
/* Within 1e-4 of tanh. */
static REAL $_rational_tanh(REAL x)
{
    x = x > %tanh_limit ? %tanh_limit : x < -%tanh_limit ? -%tanh_limit : x;
    const REAL z = x * x;
%tanh_p
%tanh_q
    return x * p / q;
}""",
    "relu": """\
/* No branch, and what is not finite stays so. */
static inline REAL $_relu(REAL x)
{
    return (x + $_abs(x)) * 0.5%f;
}""",
    "log1p": """\
/* The natural logarithm of 1 + x, for x from -0.3 up. */
static REAL $_log1p(REAL x)
{
    REAL halvings = 0, sum = 0;
    for (; x > 0.42%f && halvings < 64; halvings++) {
        x = (x - 1) / 2;
    }
    const REAL s = x / (x + 2);
    for (int n = 21; n > 0; n -= 2) {
        sum = sum * s * s + 2 / (REAL)n;
    }
    return sum * s + halvings / %log2e;
}""",
    "log": """\
/* The natural logarithm of x + 1e-12, for x from 0 up. */
static REAL $_log(REAL x)
{
    REAL doublings = 0;
    for (x = $_abs(x) + 1e-12%f; x < 0.7%f; x *= 2) {
        doublings++;
    }
    return $_log1p(x - 1) - doublings / %log2e;
}""",
    "sqrt": """\
/* Heron's method, from a guess that halves the exponent. */
static REAL $_sqrt(REAL x)
{
    REAL root = $_from_bits(($_bits(x) >> 1) + ($_bits(1) >> 1));
    for (int i = 0; i < %heron; i++) {
        root = (root + x / root) * 0.5%f;
    }
    return x == 0 ? 0 : root;
}""",
    "erf": """\
/* Abramowitz and Stegun, 7.1.26: within 1.5e-7. */
static REAL $_erf(REAL x)
{
    const REAL t = 1 / (1 + 0.3275911%f * $_abs(x));
%erf
    const REAL tail = p * t * $_decay(x * x);
    return x < 0 ? tail - 1 : 1 - tail;
}""",
    "normalise": """\
/* Shares of the sum; equal shares if that is zero. */
static void $_normalise(REAL *x, int count)
{
    REAL sum = 0;
    for (int i = 0; i < count; i++) {
        sum += x[i];
    }
    for (int i = 0; i < count; i++) {
        x[i] = sum == 0 ? 1 / (REAL)count : x[i] / sum;
    }
}""",
    "softmax": """\
static void $_softmax(REAL *x, int count)
{
    const REAL top = x[$_largest(x, count)];
    for (int i = 0; i < count; i++) {
        x[i] = $_decay(top - x[i]);
    }
    $_normalise(x, count);
}""",
    "lift": """\
/* Log odds that are all very low are raised together: their shares stay, and do not underflow. */
static void $_lift(REAL *x, int count)
{
    const REAL deficit = x[$_largest(x, count)] + %faint;
    for (int i = 0; i < count && deficit < 0; i++) {
        x[i] -= x[i] < %vanished ? 0 : deficit;
    }
}""",
    "posterior": """\
/* A softmax that rounds as naive Bayes does in scikit-learn. */
static void $_posterior(REAL *x, int count)
{
    const int best = $_largest(x, count);
    REAL others = 0;
    for (int i = 0; i < count; i++) {
        others += i == best ? 0 : $_decay(x[best] - x[i]);
    }
    const REAL total = $_log1p(others) + x[best];
    for (int i = 0; i < count; i++) {
        x[i] = $_decay(total - x[i]);
    }
}""",
    "whole": """\
/* Cuts toward zero, and saturates at the limits of int32_t. */
static inline int32_t $_whole(float x)
{
#ifdef @_CORTEX_M4F
    __asm__("vcvt.s32.f32 %%0, %%0" : "+t"(x));
    return (int32_t)$_bits(x);
#else
    return x > 1e9f ? INT32_MAX : x > -1e9f ? (int32_t)x : INT32_MIN;
#endif
}""",
    "field": """\
/* Item `index` of a row of fields, each `width` bits wide (at most 25). */
static uint32_t $_field(const uint8_t *fields, uint32_t index, uint32_t width)
{
    const uint32_t bit = index * width;
    uint32_t word = 0;
    for (int i = 3; i >= 0; i--) {
        word = word << 8 | fields[bit / 8 + (uint32_t)i];
    }
    return word >> bit %% 8 & (((uint32_t)1 << width) - 1);
}""",
    "ones": """\
static uint32_t $_ones(uint32_t word)
{
    word -= word >> 1 & 0x55555555u;
    word = (word & 0x33333333u) + (word >> 2 & 0x33333333u);
    return (uint32_t)(((word + (word >> 4)) & 0x0f0f0f0fu) * 0x01010101u) >> 24;
}""",
}

ERF_TERMS = (0.254829592, -0.284496736, 1.421413741, -1.453152027, 1.061405429)


class _Template(Template):
    delimiter = "%"


@cache
def _values(wide: bool) -> dict[str, object]:
    def number(value: float) -> str:
        return repr(float(value)) if wide else ctext.number(float(value))

    def horner(result: str, variable: str, terms: tuple[float, ...]) -> str:
        steps = [
            f"{result} = {result} * {variable} {'-' if term < 0 else '+'} {number(abs(term))};"
            for term in terms[-2::-1]
        ]
        return "\n".join(
            "    " + line for line in [f"REAL {result} = {number(terms[-1])};", *steps]
        )

    series = tuple(math.log(2) ** n / math.factorial(n) for n in range(13))
    return {
        "f": "" if wide else "f",
        "uint": "uint64_t" if wide else "uint32_t",
        "infinity": "0xffe0000000000000u" if wide else "0xff000000u",
        "mantissa": 52 if wide else 23,
        "range": number(1020 if wide else -EXP2_FLOOR),
        "underflow": number(700 if wide else 85),
        "small": number(0.01 if wide else 0.25),
        "faint": number(-FAINT),
        "vanished": number(VANISHED),
        "heron": 4 if wide else 3,
        "log2e": number(1 / math.log(2)),
        "exp2": horner("p", "rest", series if wide else EXP2_TERMS),
        "erf": horner("p", "t", ERF_TERMS),
        "tanh_limit": number(TANH_LIMIT),
        "tanh_p": horner("p", "z", TANH_P),
        "tanh_q": horner("q", "z", TANH_Q),
    }


def text(name: str, wide: bool) -> str | None:
    return _Template(_HELPERS[name]).substitute(_values(wide)) if name in _HELPERS else None
