/* "soapy:ARGS": a radio's stream through SoapySDR. */
#include <math.h>

#include "base/utc.h"
#include "io/sources/live/radio_clock.h"
#include "io/sources/live/soapy_reference.h"
#include "io/sources/live/soapy_settings.h"
#include "io/sources/live/soapy_stream.h"

/* An RTL-SDR's buffers, in a sweep. The usual ones last half a second at its lowest rates. */
#define SWEEP_BUFFER_S 0.02
#define SWEEP_BUFFERS "64"
enum { USB_PACKET_BYTES = 512, USB_BLOCK_BYTES = 16384 };

/* Emptying a driver's queue may take this long, and find this much. */
#define DRAIN_WAIT_S 0.025
#define LONGEST_QUEUE_S 4.0

/* So many full buffers may wait below the driver, while its thread is kept from running. */
enum { MOST_TRANSFERS = 16 };

/* SoapyRTLSDR 0.3.3 counts bytes for the stamp of each buffer, so those run at twice the speed. */
typedef struct rtl_stamps {
    int speed; /* 1 or 2; 0 until two buffers have shown which */
    long long last_ns;
    int64_t age; /* samples since then */
    bool is_within_buffer;
} rtl_stamps;

typedef struct soapy_state {
    soapy_radio radio;
    soapy_stream stream;
    bool converts_bytes;
    iqf_scalar scalar;
    radio_clock clock;
    rtl_stamps rtl_stamps;
    lock_watch lock;
    double received_s; /* of samples, since the last tuning */
    double origin_s;   /* the first of them was taken by then, on the steady clock */
} soapy_state;

static void ask_for(soapy_stream *stream, const char *name, iqf_format format)
{
    text_format(stream->format, sizeof stream->format, "%s", name);
    stream->sample_bytes = iqf_format_bytes(format);
}

/* Only the native format has a stated full scale. So where it is packed, as CS12 is, the driver is
 * asked for floats, which it scales itself. */
static iqf_status choose_format(soapy_state *s, input_info *info)
{
    SoapySDRDevice *device = s->radio.device;
    const size_t channel = s->radio.channels[0];
    const iqf_scalar asked = info->format_from ? info->format.scalar : IQF_I16;
    s->converts_bytes = s->radio.rtl && (asked == IQF_I16 || asked == IQF_U8);
    if (s->converts_bytes) {
        info->format = (iqf_format){s->scalar = asked, true};
        rtl_choose_format(info);
        ask_for(&s->stream, "CS8", (iqf_format){IQF_I8, true});
        return IQF_OK;
    }
    double full_scale = 0;
    size_t count = 0;
    iqf_format format;
    const soapy_text native =
        soapy_take_text(SoapySDRDevice_getNativeStreamFormat(device, RX, channel, &full_scale));
    const bool is_usable = format_parse(native.text, &format) &&
                           soapy_lists(SoapySDRDevice_getStreamFormats(device, RX, channel, &count),
                                       &count, native.text);
    const bool takes_floats = !is_usable || asked == IQF_F32;
    if (!takes_floats && info->format_from && asked != format.scalar)
        return IQF_REFUSE("format can only be the radio's own, %s, or cf32", native.text);
    info->format = takes_floats ? (iqf_format){IQF_F32, true} : format;
    info->format_from = "the radio";
    ask_for(&s->stream, takes_floats ? "CF32" : native.text, info->format);
    info->full_scale =
        iqf_scalar_is_float(info->format.scalar) || !(full_scale >= 1) ? 0 : full_scale;
    if (input_gain(info) == 1)
        info->full_scale = 0;
    return IQF_OK;
}

/* librtlsdr takes its default in place of a length that it cannot use, unknown to the driver. */
static iqf_status choose_rtl_buffers(soapy_state *s, bool sweeps)
{
    SoapySDRKwargs *arguments = &s->stream.arguments;
    const char *given = SoapySDRKwargs_get(arguments, "bufflen");
    double bytes;
    if (given && text_to_number(given, &bytes) &&
        (bytes <= 0 || fmod(bytes, USB_PACKET_BYTES) != 0))
        return IQF_REFUSE("bufflen is %s, but must be a multiple of %d", given, USB_PACKET_BYTES);
    if (given || !sweeps)
        return IQF_OK;
    char length[TEXT_NUMBER_SIZE];
    const int64_t wanted = llround(2 * SWEEP_BUFFER_S * s->radio.nominal_rate_hz);
    text_format(length, sizeof length, "%lld", (long long)iqf_round_up(wanted, USB_BLOCK_BYTES));
    if (SoapySDRKwargs_set(arguments, "bufflen", length) != 0 ||
        (!SoapySDRKwargs_get(arguments, "buffers") &&
         SoapySDRKwargs_set(arguments, "buffers", SWEEP_BUFFERS) != 0))
        return IQF_FAIL("out of memory for the stream arguments");
    return IQF_OK;
}

static iqf_status soapy_connect(void *state, const char *address, const radio_options *options,
                                input_info *info, bool *can_wait)
{
    soapy_state *s = state;
    s->stream.radio = &s->radio;
    IQF_TRY(soapy_radio_open(&s->radio, address, options, info));
    IQF_TRY(choose_format(s, info));
    IQF_TRY(soapy_stream_arguments(&s->radio, options->stream_args, &s->stream.arguments));
    if (s->radio.rtl)
        IQF_TRY(choose_rtl_buffers(s, options->sweep.range));
    IQF_TRY(soapy_stream_open(&s->stream));
    s->clock = (radio_clock){s->radio.nominal_rate_hz, 2 * IQF_MIN(s->stream.mtu, 1 << 20) + 1};
    return soapy_take_references(s->radio.device, options, &s->lock);
}

static iqf_status soapy_start(void *state)
{
    return soapy_stream_start(&((soapy_state *)state)->stream);
}

/* Leaves a stamp only at the start of a buffer, and at its true speed. */
static void correct_rtl_stamp(rtl_stamps *stamps, double rate_hz, soapy_read *read)
{
    const bool starts_buffer = !stamps->is_within_buffer;
    if (starts_buffer) {
        const double advance = 1e-9 * (double)(read->stamp_ns - stamps->last_ns) * rate_hz;
        const double speed = stamps->age > 0 ? round(advance / (double)stamps->age) : 0;
        if (!stamps->speed && (speed == 1 || speed == 2))
            stamps->speed = (int)speed;
        stamps->last_ns = read->stamp_ns;
        stamps->age = 0;
    }
    stamps->age += read->count;
    stamps->is_within_buffer = read->flags & SOAPY_SDR_MORE_FRAGMENTS;
    if (starts_buffer && stamps->speed)
        read->stamp_ns /= stamps->speed;
    else
        read->flags &= ~SOAPY_SDR_HAS_TIME;
}

static iqf_status read_samples(soapy_state *s, void *samples, int64_t max, long timeout_us,
                               reception *got)
{
    soapy_read read;
    IQF_TRY(soapy_stream_read(&s->stream, samples, max, timeout_us, &read));
    s->clock.has_overflowed |= read.has_lost;
    got->count = read.count;
    if (read.count == 0)
        return IQF_OK;
    s->received_s += (double)read.count / s->radio.nominal_rate_hz;
    s->origin_s = fmin(s->origin_s, steady_seconds() - s->received_s);
    if (s->radio.rtl)
        correct_rtl_stamp(&s->rtl_stamps, s->radio.nominal_rate_hz, &read);
    const int64_t stamp_ns = read.stamp_ns;
    got->before = radio_clock_advance(&s->clock, read.flags & SOAPY_SDR_HAS_TIME ? &stamp_ns : NULL,
                                      read.count);
    s->clock.has_overflowed = read.flags & SOAPY_SDR_END_ABRUPT;
    return IQF_OK;
}

static iqf_status soapy_receive(void *state, void *samples, int64_t max, reception *got)
{
    soapy_state *s = state;
    soapy_watch_lock(s->radio.device, &s->lock);
    IQF_TRY(read_samples(s, samples, max, 1000L * RECEIVE_TIMEOUT_MS, got));
    if (s->converts_bytes)
        rtl_convert(samples, got->count, IQF_I8, s->scalar);
    return IQF_OK;
}

/* A Pluto waits for samples whatever its timeout. Its queue is empty once they stop coming much
 * faster than their rate. */
static iqf_status drain(soapy_state *s)
{
    const double start_s = steady_seconds(), before_s = s->received_s;
    double drained_s;
    reception got;
    do {
        IQF_TRY(read_samples(s, NULL, PLANE_SAMPLES, 0, &got));
        drained_s = s->received_s - before_s;
    } while (got.count > 0 && drained_s < LONGEST_QUEUE_S &&
             steady_seconds() - start_s < DRAIN_WAIT_S + drained_s / 2);
    return IQF_OK;
}

/* What the driver has queued is from before. So may be all of the buffer that it is filling, and so
 * is whatever should have arrived by now. */
static iqf_status soapy_tune(void *state, double *freq_hz, int64_t *stale)
{
    soapy_state *s = state;
    IQF_TRY(soapy_radio_tune(&s->radio, freq_hz));
    if (s->stream.active_count > 0) {
        const double tuned_s = steady_seconds(), mtu = (double)s->stream.mtu;
        IQF_TRY(drain(s));
        const double overdue = (tuned_s - s->origin_s - s->received_s) * s->radio.nominal_rate_hz;
        *stale = llround(fmin(fmax(overdue, mtu), MOST_TRANSFERS * mtu));
    }
    s->received_s = 0;
    s->origin_s = INFINITY;
    return IQF_OK;
}

static iqf_status soapy_change_gain(void *state, const char *gain)
{
    const soapy_radio *radio = &((soapy_state *)state)->radio;
    for (size_t i = 0; i < radio->channel_count; i++)
        IQF_TRY(soapy_set_gain(radio, radio->channels[i], gain));
    return IQF_OK;
}

static void soapy_disconnect(void *state)
{
    soapy_state *s = state;
    soapy_stream_close(&s->stream);
    soapy_radio_close(&s->radio);
}

const receiver_type soapy_receiver = {
    .prefix = "soapy:",
    .state_size = sizeof(soapy_state),
    .stall_advice = "check its cable and power",
    .connect = soapy_connect,
    .start = soapy_start,
    .receive = soapy_receive,
    .tune = soapy_tune,
    .set_gain = soapy_change_gain,
    .disconnect = soapy_disconnect,
};
