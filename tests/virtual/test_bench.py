"""Expected counts are worked out by hand, from the table in docs/virtual-board.md."""

import numpy as np
import pytest

from sideband.device.virtual import Bench, Rows
from sideband.errors import DeviceError

# Name: (assembly, instructions, cycles), each without the `bx lr` that is added. r0 points to RAM.
SNIPPETS = {
    "multiply": ("mul r1, r1, r2; smlad r1, r2, r3, r1; umull r1, r2, r2, r3", 3, 3),
    "divide": ("movs r2, #3; udiv r1, r1, r2; sdiv r1, r1, r2", 3, 15),
    "load_store": ("ldr r1, [r0]; strb r1, [r0, #5]; ldrd r2, r3, [r0]", 3, 7),
    "multiple": ("push {r4-r7}; vpush {d8-d9}; vpop {s16-s19}; pop {r4-r7}", 4, 20),
    "loop": ("movs r1, #5; 1: subs r1, #1; bne 1b", 11, 1 + 5 + 4 * 3 + 1),
    "skipped": ("cmp r0, r0; itte ne; ldrne r1, [r0]; udivne r1, r1, r1; ldreq r1, [r0]", 5, 6),
    "skipped_last": ("cmp r0, r0; itee eq; moveq r1, r2; ldrne r1, [r0]; bxne lr", 5, 5),
    "independent": ("vmul.f32 s0, s1, s2; vadd.f32 s3, s1, s2; vfma.f32 s4, s1, s2", 3, 5),
    "dependent": ("vmul.f32 s0, s1, s2; vadd.f32 s3, s0, s2; vfma.f32 s3, s1, s2", 3, 7),
    "root": ("vldr s0, [r0]; vsqrt.f32 s1, s0; vdiv.f32 s2, s0, s0; vstr s2, [r0]", 4, 34),
    "same_line": ("adr r1, 9f; ldr r2, [r1]; ldr r2, [r1, #12]; ldr r2, [r0]; ldr r2, 9f", 5, 12),
    "new_lines": ("adr r1, 9f; movs r3, #4; ldr r2, [r1]; ldr r2, [r1, r3, lsl #2]", 4, 12),
    "across_lines": ("adr r1, 9f; adds r1, #12; ldm r1, {r2, r3}", 3, 2 + 3 + 6),
}
UNALIGNED = ["ldrd r2, r3, [r0]", "stm r0, {r2, r3}", "vldr s0, [r0]", "vstmia r0!, {s0-s1}"]
FUNCTIONS = {name: code for name, (code, _, _) in SNIPPETS.items()} | {
    **{f"unaligned{index}": f"adds r0, #2; {code}" for index, code in enumerate(UNALIGNED)},
    "unaligned_word": "ldr r0, [r0, #1]",
    "outer": "push {r4, lr}; bl middle; bl middle; pop {r4, lr}",
    "middle": "sub sp, #40; add sp, #40; b loop",
    "null": "movs r0, #0; ldr r0, [r0]",
    "bottomless": "1: push {r0-r3}; b 1b",
}
SOURCE = """
static const float weights[3] = {1, 10, 100};
int total = 7;
float mix(const float *x, float gain, int a, int b, int c, int d, float *out) {
    for (int i = 0; i < a; i++) out[i] = gain * x[i] * weights[i % 3];
    total += b * c - d;
    return x[0];
}
"""


@pytest.fixture(scope="module")
def snippets():
    text = "".join(
        f'__attribute__((naked)) void {name}(void) {{ __asm("{code}; bx lr; '
        '.balign 16; 9: .space 32"); }\n'
        for name, code in FUNCTIONS.items()
    )
    with Bench(list(FUNCTIONS), generated={"snippets.c": text}) as bench:
        yield bench


@pytest.fixture(params=["zig", "gcc"])
def mixer(request, program):
    if request.param == "gcc":
        program("arm-none-eabi-gcc")
    with Bench(["mix"], generated={"mix.c": SOURCE}, compiler=request.param) as bench:
        yield bench


@pytest.mark.parametrize("name", SNIPPETS)
def test_costs_follow_the_table(snippets, name):
    _, instructions, cycles = SNIPPETS[name]
    for _ in range(2):
        run = snippets.call(name, np.ones(4, np.float32))
        assert (run.instructions, run.cycles) == (instructions + 1, cycles + 3)


def test_costs_go_to_the_function_and_through_tail_calls_to_its_callers(snippets):
    run = snippets.call("outer")
    own = {name: (cost.calls, cost.instructions) for name, cost in run.profile.items()}
    whole = {name: cost.instructions for name, cost in run.inclusive.items()}
    assert own == {"outer": (1, 5), "middle": (2, 6), "loop": (2, 24)}
    assert whole == {"outer": 35, "middle": 30, "loop": 24}
    assert run.stack_bytes == 48


@pytest.mark.parametrize("index", range(len(UNALIGNED)))
def test_an_unaligned_multi_word_access_stops_the_run(snippets, index):
    with pytest.raises(DeviceError, match=rf"unaligned{index}\+0x2: an unaligned"):
        snippets.call(f"unaligned{index}", np.zeros(4, np.uint32))


def test_an_unaligned_single_word_is_allowed(snippets):
    assert snippets.call("unaligned_word", np.arange(8, dtype=np.uint8)).value == 0x04030201


@pytest.mark.parametrize(
    ("name", "message"), [("null", "read of 0x00000000"), ("bottomless", "stack overflowed")]
)
def test_a_crash_is_named(snippets, name, message):
    with pytest.raises(DeviceError, match=message):
        snippets.call(name)


@pytest.mark.parametrize("count", [True, False])
def test_arguments_go_in_and_results_come_back(mixer, count):
    x = np.arange(30, dtype=np.float32).reshape(10, 3)
    out = np.zeros_like(x)
    run = mixer.map("mix", Rows(x), 0.5, 3, -2, 4, 5, Rows(out), returns="float", count=count)
    assert np.array_equal(out, x * [0.5, 5, 50])
    assert np.array_equal(run.value, x[:, 0])
    assert mixer.read("total", np.int32) == 7 + 10 * (-2 * 4 - 5)
    assert mixer.ram_bytes in (4, 8)


def test_a_write_past_an_array_is_caught(mixer):
    with pytest.raises(DeviceError, match="past the end of argument 7"):
        mixer.call("mix", np.ones(4, np.float32), 1.0, 4, 0, 0, 0, np.zeros(3, np.float32))
