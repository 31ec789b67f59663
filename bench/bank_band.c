/* The input of the bank workloads is noise that repeats, and each channel is centred on one of its
 * lines. They lie further apart than a channel is wide, so once its filter has settled a channel
 * holds that line's Fourier coefficient, whatever the filter's design. */
#include <math.h>

#include "bench/workload.h"

/* The lines nearest to 1 and 30 MHz. */
enum { LOWEST_LINE = 47, HIGHEST_LINE = 1388 };

static int line_of(const workload *w, int channel)
{
    return LOWEST_LINE + channel * (HIGHEST_LINE - LOWEST_LINE) / (w->offsets - 1);
}

double bank_offset_hz(const workload *w, int channel)
{
    return line_of(w, channel) * BANK_RATE_HZ / BANK_PERIOD;
}

double complex bank_formula(const workload_data *data, int64_t index, int channel)
{
    const int line = line_of(data->workload, channel);
    double complex sum = 0;
    for (int n = 0; n < BANK_PERIOD; n++)
        sum +=
            workload_sample(data, n) * cexp(-2 * M_PI * I * (line * n % BANK_PERIOD) / BANK_PERIOD);
    return sum / BANK_PERIOD;
}
