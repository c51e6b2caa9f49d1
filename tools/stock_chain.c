/* The decimator and the periodogram as stock CMSIS-DSP f32 calls, for bench_chain.py. */
#include "arm_math.h"
#include "spectral.h"
#include "stock_tables.h"

static arm_fir_decimate_instance_f32 filters[CHANNELS];
static float filter_states[CHANNELS][STOCK_TAPS + BLOCK_FRAMES - 1];
static arm_rfft_fast_instance_f32 long_fft, short_fft;
static const analysis_setup_t *calibration;

void decimator_begin(decimator_t *decimator, const analysis_setup_t *setup) {
    (void)decimator;
    calibration = setup;
    for (int channel = 0; channel < CHANNELS; channel++)
        arm_fir_decimate_init_f32(&filters[channel], STOCK_TAPS, DECIMATOR_FACTOR, stock_taps,
                                  filter_states[channel], BLOCK_FRAMES);
    arm_rfft_fast_init_4096_f32(&long_fft);
    arm_rfft_fast_init_1024_f32(&short_fft);
}

void decimator_feed(decimator_t *decimator, const uint16_t *frames, float *out, uint32_t stride) {
    (void)decimator;
    static float block[BLOCK_FRAMES];
    for (int channel = 0; channel < CHANNELS; channel++, out += stride) {
        int zero = (int)calibration->zero_counts[channel];
        for (int i = 0; i < BLOCK_FRAMES; i++)
            block[i] = (float)(frames[i * CHANNELS + channel] - zero);
        arm_fir_decimate_f32(&filters[channel], block, out, BLOCK_FRAMES);
        arm_scale_f32(out, calibration->amps_per_count[channel], out, DECIMATOR_OUTPUTS);
    }
}

void periodogram_add(const periodogram_t *p, const float *samples, float *scratch, float *power) {
    static float spectrum[SPECTRAL_SIZE];
    int is_long = p == &spectral_fft;
    arm_mult_f32(samples, is_long ? stock_long_window : stock_short_window, scratch, p->length);
    arm_fill_f32(0.0f, scratch + p->length, p->size - p->length);
    arm_rfft_fast_f32(is_long ? &long_fft : &short_fft, scratch, spectrum, 0);
    spectrum[1] = 0.0f; /* the Nyquist bin */
    arm_scale_f32(p->offset_spectrum, spectrum[0], scratch, 2 * p->offset_bins);
    arm_sub_f32(spectrum, scratch, spectrum, 2 * p->offset_bins);
    arm_cmplx_mag_squared_f32(spectrum, scratch, p->bins);
    arm_add_f32(power, scratch, power, p->bins);
}

/* emlearn names this even for a network that never calls it, and zig has none. */
float tanhf(float x) {
    return 1.0f - 2.0f / (expf(2.0f * x) + 1.0f);
}
