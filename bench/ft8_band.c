/* The input of the workload `ft8`: stations that send a new message in every slot. Their places are
 * uneven, so that a third of them overlap. */
#include <stdio.h>
#include <string.h>

#include "bench/workload.h"

enum { STATIONS = 25 };

static double station_hz(int station)
{
    return 300 + station * station * 7919 % 2600 + 0.37 * station;
}

/* SNRs go from -22 to 8 dB once the real part has been taken, which costs 3 dB. */
static bool write_stations(int file)
{
    bool written = true;
    for (int i = 0; written && i < STATIONS; i++)
        written = dprintf(file,
                          "- {type: ft8, call: K1A%c, offset: %de-2, snr: %d, start: %dms, "
                          "period: 15}\n",
                          'A' + i, (int)(100 * station_hz(i) + 0.5), i * 11 % 31 - 19,
                          200 + i * 373 % 1500) > 0;
    return written;
}

/* A false call is taken for the first station's, whose frequency it will not have. */
static int station_of(const iqf_stream *stream, const iqf_value *event)
{
    const char *call = workload_field(stream, event, "call").text;
    return call && strncmp(call, "K1A", 3) == 0 ? call[3] - 'A' : 0;
}

double complex ft8_formula(const workload_data *data, int64_t index, int station)
{
    return station_hz(station);
}

const workload_scene ft8_scene = {FT8_RATE_HZ, 64L * FT8_SLOT, write_stations, station_of};
