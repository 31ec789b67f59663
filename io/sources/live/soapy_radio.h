/* A SoapySDR device and its settings, apart from its stream. Each setting is checked against what
 * the driver lists and then read back, since many drivers only echo what they were told. */
#ifndef IQF_SOAPY_RADIO_H
#define IQF_SOAPY_RADIO_H

#include "io/sources/live/rtl2832.h"
#include "io/sources/live/soapy_calls.h"

enum { MAX_RADIO_CHANNELS = 16 };

/* All zero is a closed radio. */
typedef struct soapy_radio {
    SoapySDRDevice *device;
    size_t channels[MAX_RADIO_CHANNELS];
    size_t channel_count;
    const rtl_tuner *rtl; /* NULL unless it is an RTL-SDR */
    double nominal_rate_hz;
    tuning tuning;
    double tuned_hz;        /* the last that it took, or 0 */
    bool has_ppm_component; /* which SoapySDR would take for hertz */
} soapy_radio;

/* Opens and sets it up, and reads the rate and centre back. Close it whatever this returns. */
iqf_status soapy_radio_open(soapy_radio *radio, const char *arguments, const radio_options *options,
                            input_info *info);
void soapy_radio_close(soapy_radio *radio);
iqf_status soapy_radio_tune(soapy_radio *radio, double *freq_hz);

/* The radios that match `arguments`, each as an object of its keys and the INPUT that names it. */
iqf_status soapy_list_radios(const char *arguments, json_t **list);

#endif
