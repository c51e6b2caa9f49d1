import pytest

from sideband.analysis import CCode
from sideband.device.build import build_image

PROBE = """
#include "analysis.h"
const uint32_t analysis_window_frames = 2000;
static float values[2];
static uint32_t fed;
void analysis_begin(void *workspace, const analysis_setup_t *setup) {
    (void)workspace, (void)setup;
    values[1] = fed = 0;
}
void analysis_feed(const uint16_t *frames) {
    values[0] = fed++ ? values[0] : frames[0];
    for (int i = 0; i < BLOCK_FRAMES * CHANNELS; i++) {
        values[1] += frames[i] > 2000 ? 1.0f : -1.0f;
    }
}
void analysis_finish(analysis_result_t *result) {
    *result = (analysis_result_t){.status = STATUS_OK, .value_count = 2, .values = values};
}
"""


class Probe:
    """Reports a window's first count, and how many more counts lie over 2000 than not."""

    name, digest, window_s = "probe", bytes(32), 0.2

    @property
    def about(self):
        return {"kind": "probe"}

    def c_code(self):
        return CCode(generated={"probe.c": PROBE})


@pytest.fixture(scope="session")
def probe():
    return Probe()


@pytest.fixture(scope="session")
def image(probe):
    return lambda board_id="nucleo_f411re": build_image(board_id, probe).elf
