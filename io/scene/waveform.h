/* Waveforms: the types of signal that a scene can hold. Each is one constant descriptor, and knows
 * only its own baseband; level, offset and timing belong to the emitter that sends it. */
#ifndef IQF_SCENE_WAVEFORM_H
#define IQF_SCENE_WAVEFORM_H

#include "base/options.h"
#include "io/scene/chunk.h"

/* Bounds for the option tables, far outside real use. */
#define SCENE_MIN_HZ 1e-3
#define SCENE_MAX_HZ 1e12
#define SCENE_MIN_S 1e-9
#define SCENE_MAX_S 1e9

/* Weak-signal work states every SNR in this width, whatever the signal's own. */
#define REFERENCE_BANDWIDTH_HZ 2500.0

/* Where and when a waveform is sent. */
typedef struct placement {
    double freq_hz;    /* absolute; NaN when unknown */
    int64_t utc_ns;    /* of the scene's first sample, or IQF_UTC_UNKNOWN */
    double duration_s; /* of a burst; NaN when it was not given */
} placement;

/* A further field of the annotations: the text, or without one the number, unless that is NaN. */
typedef struct remark {
    const char *key, *text;
    double number;
} remark;

enum { MAX_REMARKS = 8, REMARK_SIZE = 64 };

/* What a waveform says of itself. It starts zeroed, and zero means "does not apply". */
typedef struct waveform_facts {
    double centre_hz, bandwidth_hz; /* the occupied band, which holds about 99 % of the power */
    double power;                   /* of |y|^2 as rendered: what the level refers to */
    double snr_bandwidth_hz;        /* where that is not the occupied band */
    double symbol_rate_hz;
    double length_s; /* of a waveform that ends by itself, and so is not keyed on and off */
    double tail_s;   /* how long that one rings before its start and after its end */
    /* Samples, in whole chunks. A stretch depends on those rendered before it in the same such span
     * of the scene and in the span before, and on no others. */
    int64_t memory_span;
    int64_t chips;    /* that it holds in memory */
    const char *file; /* which it has read */
    remark remarks[MAX_REMARKS];
} waveform_facts;

typedef struct waveform_type {
    const char *name, *family;
    int variant;                /* tells apart the types that share their functions */
    const option_spec *options; /* over the state; none is marked `required` */
    size_t state_size;          /* the state arrives zeroed, with its options parsed */

    iqf_status (*prepare)(void *state, int variant, double rate_hz, waveform_facts *facts);

    /* Stretches come in order of time. Each burst has its own key, and its sample 0 at its start.
     */
    chunk_filler *render;

    /* Frees what the state holds, even if `prepare` failed or never ran. May be NULL. */
    void (*release)(void *state);

    /* Runs before `prepare`, for a waveform that depends on where and when it is. May be NULL. */
    iqf_status (*place)(void *state, const placement *where);

    /* Gives the text of a remark that differs from burst to burst, and returns its key. May be
     * NULL. */
    const char *(*describe_burst)(const void *state, uint64_t key, char text[REMARK_SIZE]);
} waveform_type;

extern const waveform_type noise_waveform, carrier_waveform, ook_waveform, am_waveform,
    ssb_waveform, fm_waveform, fsk2_waveform, fsk4_waveform, gmsk_waveform, bpsk_waveform,
    qpsk_waveform, psk8_waveform, qam16_waveform, qam64_waveform, ofdm_waveform, chirp_waveform,
    pattern_waveform, code_waveform, beacon_waveform, meteor_waveform, aircraft_waveform,
    impulse_waveform, ft8_waveform, ft4_waveform, wspr_waveform;

iqf_status waveform_find(const char *name, const waveform_type **type);

/* Entries for the option tables: a positive frequency, and the symbol rate of digital types. */
#define HERTZ_OPTION(state, key, member, default_text, help_text)                                  \
    {                                                                                              \
        key, OPTION_NUMBER, offsetof(state, member), help_text, "Hz", default_text, SCENE_MIN_HZ,  \
            SCENE_MAX_HZ                                                                           \
    }
#define SYMBOL_RATE_OPTION(state)                                                                  \
    HERTZ_OPTION(state, "symbol_rate", symbol_rate_hz, "10k", "The symbol rate.")

#endif
