/* Phasors and the few elementary functions that the measures need, in single precision. */
#ifndef MEASURES_MATH_H
#define MEASURES_MATH_H

#include "measures_config.h"

#include <math.h>
#include <stdbool.h>

#define TAU 6.2831853f

/* Not C's complex type: its product is a library call. */
typedef struct {
    float re, im;
} phasor_t;

static inline phasor_t plus(phasor_t a, phasor_t b) {
    return (phasor_t){a.re + b.re, a.im + b.im};
}

static inline phasor_t minus(phasor_t a, phasor_t b) {
    return (phasor_t){a.re - b.re, a.im - b.im};
}

static inline phasor_t times(phasor_t a, phasor_t b) {
    return (phasor_t){a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

static inline phasor_t scaled(phasor_t a, float by) {
    return (phasor_t){a.re * by, a.im * by};
}

static inline phasor_t mirrored(phasor_t a) {
    return (phasor_t){a.re, -a.im};
}

static inline float power_of(phasor_t a) {
    return a.re * a.re + a.im * a.im;
}

static inline float size_of(phasor_t a) {
    return sqrtf(power_of(a));
}

static inline float square(float value) {
    return value * value;
}

/* Like Python's min and max, these give their first argument unless the second beats it. */
static inline float lesser(float a, float b) {
    return b < a ? b : a;
}

static inline float greater(float a, float b) {
    return b > a ? b : a;
}

static inline int32_t rounded_down(float value) {
    int32_t whole = (int32_t)value;
    return whole - (value < (float)whole);
}

static inline int32_t nearest(float value) {
    return rounded_down(value + 0.5f);
}

static inline float off_multiple(float hz, float base_hz) {
    return fabsf(hz - (float)nearest(hz / base_hz) * base_hz);
}

static inline bool near_multiple(float hz, float base_hz, float reach_hz) {
    return off_multiple(hz, base_hz) < reach_hz;
}

static inline float level_db(float power) {
    return 4.3429448f * logf(power + TINY_POWER);
}

/* The unit phasor at an angle in turns. */
phasor_t phasor_at(float turns);
float angle_rad(phasor_t a);

/* A unit phasor that turns by equal steps. Adding a small change keeps it true for a whole window.
 */
typedef struct {
    phasor_t now, change;
} spinner_t;

spinner_t spinner_from(float start_turns, float step_turns);

static inline phasor_t spin(spinner_t *spinner) {
    phasor_t now = spinner->now;
    spinner->now = plus(now, times(now, spinner->change));
    return now;
}

static inline spinner_t hann_of(int32_t length) {
    return spinner_from(0.5f / (float)length, 1.0f / (float)length);
}

static inline float hann_next(spinner_t *window) {
    return 0.5f - 0.5f * spin(window).re;
}

/* Sorts the values, and gives the middle one: the upper of two. */
float median_of(float *values, int32_t count);

#endif
