/* What the public API shares with every layer below it. Programs include iqflow.h.
 *
 * The library fills these structures and later releases may append members, so read them through
 * the pointers you are given and never declare one yourself. */
#ifndef IQFLOW_TYPES_H
#define IQFLOW_TYPES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* The values are also the program's exit codes. */
typedef enum iqf_status {
    IQF_OK = 0,
    IQF_FAILED = 1,  /* the run failed: I/O, memory or the device */
    IQF_INVALID = 2, /* bad usage, configuration or input */
} iqf_status;

typedef enum iqf_kind { IQF_SAMPLES, IQF_FRAMES, IQF_EVENTS } iqf_kind;

/* UTC is held as nanoseconds since 1970, without leap seconds. */
#define IQF_UTC_UNKNOWN INT64_MIN

typedef enum iqf_field_type {
    IQF_FIELD_INTEGER, /* in `integer` */
    IQF_FIELD_DOUBLE,  /* in `real` */
    IQF_FIELD_FLOAT,   /* in `real`, and good to single precision only */
    IQF_FIELD_TEXT,    /* in `text`, UTF-8 */
    IQF_FIELD_UTC,     /* in `integer` */
    IQF_FIELD_BOOLEAN, /* in `integer`, as 0 or 1 */
} iqf_field_type;

typedef struct iqf_field {
    const char *name;
    iqf_field_type type;
} iqf_field;

typedef union iqf_value {
    int64_t integer;
    double real;
    const char *text;
} iqf_value;

/* A scale along one dimension of frames, on which value k stands at first + k * step. Axes with the
 * same `dimension` are other readings of the same places, such as a delay and its range. */
typedef struct iqf_axis {
    const char *name; /* "frequency" counts from its channel's centre, and no other does */
    const char *unit;
    int dimension; /* of a channel's values, from 0 for the one that varies slowest */
    int64_t count;
    double first, step;
} iqf_axis;

enum { IQF_MAX_AXES = 8 };

/* What flows along one edge of the graph. It is fixed before the run starts, except that a
 * retune, or a gap that cannot be filled with zeros, starts a new segment. That can change
 * `input_freq_hz`, `input_utc_ns`, `start_sample` and the last two members. */
typedef struct iqf_stream {
    iqf_kind kind;
    int channels;
    bool is_complex; /* of the samples; for frames and events, of the samples they came from */
    double rate_hz;  /* likewise */
    const double *offset_hz; /* each channel's centre, relative to the input's */

    double input_rate_hz;
    double input_freq_hz; /* NaN when unknown */
    int64_t input_utc_ns; /* of the input's sample 0 by this segment's clock, or IQF_UTC_UNKNOWN */

    /* Sample or row i of the run stands at input sample start_sample + i * step_samples. Filter
     * delays are removed, so start_sample can be negative or fractional. The step is 0 for a
     * single row that covers the whole input. */
    double start_sample;
    double step_samples;

    /* Frames: a row holds `bins` values for each channel, laid out as `axes` says. In a spectrum,
     * bin k of channel c lies at offset_hz[c] + first_bin_hz + k * bin_hz. */
    int64_t bins;
    double first_bin_hz;
    double bin_hz;
    const char *unit;

    /* Events: the columns of every event. */
    int field_count;
    const iqf_field *fields;

    int64_t segment;
    double time_offset_s; /* input sample n is n / input_rate_hz + this after the input's start */

    bool has_complex_bins; /* frames: a bin is two floats, in place of a level */

    /* Frames: at least one axis for each dimension of a channel's values, in order of dimension. */
    int64_t axis_count;
    const iqf_axis *axes;

    bool has_clips;     /* events: each comes with its signal's samples */
    double clip_lead_s; /* by which those start before their event */

    bool was_real; /* complex samples made from real ones, whose mirror image has half the power */
    bool has_dc_offset; /* the input is a converter's own codes, with a line of its own at 0 Hz */
    bool is_retuned;    /* the input's centre is known to change during the run */

    const struct iqf_event_roles *roles; /* events: what their fields mean, for the library's use */

    bool is_recording; /* the input's length is known, so nobody is waiting on its latest samples */
} iqf_stream;

/* A signal that has been cut out: centred on its event's offset, from its event's sample less
 * the stream's clip_lead_s. */
typedef struct iqf_signal_clip {
    const float *samples; /* complex pairs */
    int64_t count;        /* 0 if there was no room for it */
    double rate_hz;
} iqf_signal_clip;

/* A run of results, valid until the function that receives it returns. */
typedef struct iqf_block {
    const iqf_stream *stream;
    int64_t first; /* how many samples, rows or events came before these */
    int64_t count;

    /* Samples: channel c starts `c * stride` samples in; a complex sample is two floats.
     * Frames: [count][channels][bins], each one float, or two if the bins are complex. */
    const float *data;
    int64_t stride;

    /* Frames: where the last row ends, in input samples. The last row of a run can be short. */
    double end_sample;

    /* Events: [count][field_count], in order of time and then of channel. */
    const iqf_value *values;

    bool is_silence; /* these lie wholly within a gap: zeros, or rows at the lowest level */

    const iqf_signal_clip *clips; /* one for each event, if the stream has clips */

    /* For a device receiver, in place of `data` and `stride`: the same, in the device's memory. */
    const float *device_data;
    int64_t device_stride;
} iqf_block;

/* One channel's share of a call to a stage of your own. Output i is yours to work out from the
 * `window` samples that start at in[i * decim], of which the last is the newest. */
typedef struct iqf_stage_call {
    const float *in; /* a complex sample is two floats; those before the stream are zeros */
    float *out;
    int64_t count; /* of outputs */
    int64_t first; /* the outputs before these, since the segment began */
    int channel;
    bool is_complex; /* both are */
    double rate_hz;  /* of `in` */
} iqf_stage_call;

typedef iqf_status (*iqf_stage_function)(void *user, const iqf_stage_call *call);

/* One event, for a stage of your own. Each call of `give` passes it on with that text, which must
 * be UTF-8, in the field "text". It can be called any number of times before the function returns.
 */
typedef struct iqf_event_call {
    const iqf_stream *stream; /* as it was planned, so take times and frequencies from the values */
    const iqf_value *values;
    const iqf_signal_clip *clip; /* NULL unless the stream has clips */
    iqf_status (*give)(const struct iqf_event_call *call, const char *text);
} iqf_event_call;

typedef iqf_status (*iqf_event_function)(void *user, const iqf_event_call *call);

/* `kind` is "gap" or "invalid". The `count` of samples is 0 for a gap of unknown length. */
typedef void (*iqf_flaw_handler)(void *user, const char *kind, int64_t sample, int64_t count);

/* Samples of the input, interleaved and in its own format. From `format` on, each member is what
 * the input option of that name would say of them. */
typedef struct iqf_input_block {
    const void *samples;
    int64_t count; /* in each channel */
    size_t bytes;  /* in all */
    const char *format;
    int channels;
    double rate_hz;
    double full_scale; /* or 0 for the format's own */
    bool swap_iq;
} iqf_input_block;

typedef void (*iqf_input_handler)(void *user, const iqf_input_block *block);

typedef enum iqf_log_level { IQF_LOG_NOTE, IQF_LOG_WARNING } iqf_log_level;

typedef void (*iqf_log_handler)(void *user, iqf_log_level level, const char *message);

/* The message of the calling thread's last failure. */
const char *iqf_last_error(void);

/* Receives the whole process's notes and warnings, from any thread. Set it before any run. */
void iqf_set_log_handler(iqf_log_handler handler, void *user);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
