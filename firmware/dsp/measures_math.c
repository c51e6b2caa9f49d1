#include "measures_math.h"

#include "arm_math.h"

/* CMSIS-DSP's table is too coarse near zero for a step that is taken thousands of times. */
phasor_t phasor_at(float turns) {
    int32_t quarters = nearest(4.0f * turns);
    float x = TAU * (turns - 0.25f * (float)quarters), x2 = x * x;
    float sine = x + x * x2 * (-1.0f / 6 + x2 * (1.0f / 120 + x2 * (-1.0f / 5040 + x2 / 362880)));
    float cosine = 1.0f + x2 * (-0.5f + x2 * (1.0f / 24 + x2 * (-1.0f / 720 + x2 / 40320)));
    phasor_t unit = quarters & 1 ? (phasor_t){-sine, cosine} : (phasor_t){cosine, sine};
    return quarters & 2 ? scaled(unit, -1.0f) : unit;
}

float angle_rad(phasor_t a) {
    float angle = 0.0f;
    arm_atan2_f32(a.im, a.re, &angle);
    return angle;
}

spinner_t spinner_from(float start_turns, float step_turns) {
    phasor_t half = phasor_at(step_turns / 2);
    return (spinner_t){phasor_at(start_turns), {-2 * half.im * half.im, 2 * half.im * half.re}};
}

float median_of(float *values, int32_t count) {
    for (int32_t i = 1; i < count; i++) {
        float value = values[i];
        int32_t at = i;
        for (; at > 0 && values[at - 1] > value; at--)
            values[at] = values[at - 1];
        values[at] = value;
    }
    return values[count / 2];
}
