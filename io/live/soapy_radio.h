/* A SoapySDR device and its settings, apart from its stream. */
#ifndef IQF_SOAPY_RADIO_H
#define IQF_SOAPY_RADIO_H

#include <SoapySDR/Device.h>

#include "io/live/receiver.h"

enum { MAX_RADIO_CHANNELS = 16 };

/* All zero is a closed radio. */
typedef struct soapy_radio {
    SoapySDRDevice *device;
    size_t channels[MAX_RADIO_CHANNELS];
    size_t channel_count;
    double nominal_rate_hz;
    double shift_hz;
    double clock_ratio; /* true over nominal, where the radio cannot correct that itself */
} soapy_radio;

/* Opens and sets it up, and reads the rate and centre back. Close it whatever this returns. */
iqf_status soapy_radio_open(soapy_radio *radio, const char *arguments, const radio_options *options,
                            input_info *info);
void soapy_radio_close(soapy_radio *radio);
iqf_status soapy_radio_tune(soapy_radio *radio, double *freq_hz);

/* Whether a driver has said on this thread, since the last call, that it lost data. Some say so
 * only in their log. */
bool soapy_take_logged_loss(void);

/* The radios that match `arguments`, each as an object of its keys and the INPUT that names it. */
iqf_status soapy_list_radios(const char *arguments, json_t **list);

#endif
