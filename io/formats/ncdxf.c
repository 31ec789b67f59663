#include "io/formats/ncdxf.h"

#include <math.h>

#include "base/text.h"

const char *const ncdxf_calls[] = {"4U1UN", "VE8AT", "W6WX", "KH6RS", "ZL6B", "VK6RBP", "JA2IGY",
                                   "RR9O",  "VR2B",  "4S7B", "ZS6DN", "5Z4B", "4X6TU",  "OH2B",
                                   "CS3B",  "LU4AA", "OA4B", "YV5B",  NULL};

int ncdxf_find(const char *call)
{
    for (int i = 0; i < NCDXF_BEACONS; i++)
        if (text_equal(call, ncdxf_calls[i]))
            return i;
    return -1;
}

/* Each beacon moves up a band after its slot. The slack is for a receiver that reads wrong. */
int ncdxf_slot(int beacon, double freq_hz)
{
    static const double bands_hz[] = {14.100e6, 18.110e6, 21.150e6, 24.930e6, 28.200e6};
    for (int band = 0; band < (int)IQF_COUNT(bands_hz); band++)
        if (fabs(freq_hz - bands_hz[band]) < 10e3)
            return (beacon + band) % NCDXF_BEACONS;
    return -1;
}
