#include "io/sources/live/tuning_request.h"

#include <math.h>
#include <string.h>

#include "base/text.h"
#include "base/utc.h"

#define PATIENCE_S 3.0

enum { IDLE, BEING_WRITTEN, ASKED, TAKEN, ANSWERED, ABANDONED };

static bool advance(tuning_request *r, int from, int to)
{
    return atomic_compare_exchange_strong(&r->phase, &from, to);
}

iqf_status tuning_request_make(tuning_request *r, double freq_hz, const char *gain)
{
    if (isinf(freq_hz) || (gain && (!*gain || strlen(gain) >= sizeof r->gain)))
        return IQF_REFUSE("a frequency must be finite, and a gain 1 to %zu bytes of text",
                          sizeof r->gain - 1);
    if (!advance(r, IDLE, BEING_WRITTEN))
        return IQF_FAIL("the radio is still busy with the last change");
    r->freq_hz = freq_hz;
    text_format(r->gain, sizeof r->gain, "%s", gain ? gain : "");
    r->answer = (failure){0};
    r->phase = ASKED;
    for (const double due_s = steady_seconds() + PATIENCE_S; r->phase != ANSWERED;) {
        if (steady_seconds() > due_s && (advance(r, ASKED, IDLE) || advance(r, TAKEN, ABANDONED)))
            return IQF_FAIL("the radio does not answer; it may have stalled, or the run ended");
        steady_sleep(2e-3);
    }
    const iqf_status status = failure_raise(&r->answer);
    r->phase = IDLE;
    return status;
}

void tuning_request_serve(tuning_request *r,
                          iqf_status (*follow)(void *user, double freq_hz, const char *gain),
                          void *user)
{
    if (!advance(r, ASKED, TAKEN))
        return;
    failure_note(&r->answer, follow(user, r->freq_hz, *r->gain ? r->gain : NULL));
    if (!advance(r, TAKEN, ANSWERED))
        r->phase = IDLE;
}
