#include "pipeline/stages/propagation/watch_list.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/typed_text.h"
#include "io/formats/ncdxf.h"

/* As a Digital RF folder's are: each channel has a band of its own, so a frequency names it. */
static bool are_separate_bands(const iqf_stream *in)
{
    for (int c = 1; c < in->channels; c++)
        for (int other = 0; other < c; other++)
            if (fabs(in->offset_hz[c] - in->offset_hz[other]) <= in->input_rate_hz)
                return false;
    return true;
}

static iqf_status add_line(watch_list *w, const iqf_stream *in, tuning where, const char *name,
                           watched line)
{
    char label[2 * BEACON_NAME_SIZE];
    const int length = text_format(label, sizeof label, "%s", name);
    if (!w->has_separate_bands)
        text_format(label + length, sizeof label - length, "#%d", where.source);
    for (size_t i = 0; i < w->names.count; i++)
        if (strcmp(w->names.items[i], label) == 0)
            return IQF_REFUSE("'%s' is there twice", label);
    IQF_TRY(iqf_make_room(&w->lines, w->tuner.count, sizeof *w->lines));
    w->lines[w->tuner.count] = line;
    IQF_TRY(tuner_add(&w->tuner, in, where));
    return text_list_add(&w->names, label);
}

/* A call that is not one of the network's stands for all of them. */
static iqf_status add_ncdxf(watch_list *w, const iqf_stream *in, tuning where, const beacon *b)
{
    if (ncdxf_slot(0, b->freq_hz) < 0 || in->input_utc_ns == IQF_UTC_UNKNOWN)
        return IQF_REFUSE(
            "keying ncdxf needs the input's time, and one of the frequencies " NCDXF_FREQUENCIES
            "; give --utc and --freq if the input does not say");
    const int only = ncdxf_find(b->call);
    for (int i = IQF_MAX(only, 0); i < (only < 0 ? NCDXF_BEACONS : only + 1); i++) {
        beacon member = *b;
        char name[2 * BEACON_NAME_SIZE];
        text_format(member.call, sizeof member.call, "%s", ncdxf_calls[i]);
        IQF_TRY(add_line(
            w, in, where, beacon_name(&member, name, sizeof name),
            (watched){KEYING_NCDXF, ncdxf_slot(i, b->freq_hz), b->width_hz, ncdxf_calls[i]}));
    }
    return IQF_OK;
}

static iqf_status add_beacon(watch_list *w, const iqf_stream *in, tuning where, beacon b)
{
    char name[2 * BEACON_NAME_SIZE];
    b.width_hz = isnan(b.width_hz) ? w->width_hz : b.width_hz;
    b.keying = b.keying == KEYING_UNKNOWN ? (keying)w->keying : b.keying;
    if (b.keying == KEYING_NCDXF)
        return add_ncdxf(w, in, where, &b);
    return add_line(w, in, where, beacon_name(&b, name, sizeof name),
                    (watched){b.keying, 0, b.width_hz});
}

static bool holds(const iqf_stream *in, int channel, double freq_hz, tuning *where)
{
    *where = (tuning){channel, freq_hz - in->input_freq_hz - in->offset_hz[channel]};
    return fabs(where->offset_hz) <= in->rate_hz / 2 && (in->is_complex || where->offset_hz > 0);
}

static radio_band band_of(const iqf_stream *in)
{
    radio_band band = {INFINITY, -INFINITY};
    for (int c = 0; c < in->channels; c++) {
        const double centre_hz = in->input_freq_hz + in->offset_hz[c];
        band.low_hz = fmin(band.low_hz, centre_hz - (in->is_complex ? in->rate_hz / 2 : 0));
        band.high_hz = fmax(band.high_hz, centre_hz + in->rate_hz / 2);
    }
    return band;
}

static iqf_status refuse_frequency(const iqf_stream *in, double freq_hz)
{
    const radio_band band = band_of(in);
    return IQF_REFUSE("%.12g Hz is not in the input's band, which is from %.12g to %.12g Hz",
                      freq_hz, band.low_hz, band.high_hz);
}

static iqf_status add_wherever_held(watch_list *w, const iqf_stream *in, const beacon *b)
{
    tuning where;
    for (int c = 0; c < in->channels; c++)
        if (holds(in, c, b->freq_hz, &where))
            IQF_TRY(add_beacon(w, in, where, *b));
    return IQF_OK;
}

/* The beacons that are left out for one reason. A list of the whole world's gives one warning. */
typedef struct left_out {
    size_t count;
    char named[IQF_MESSAGE_SIZE / 2];
} left_out;

static void leave_out(left_out *those, const beacon *b)
{
    enum { MOST_NAMED = 8 };
    const size_t used = strlen(those->named), room = sizeof those->named - used;
    if (those->count++ < MOST_NAMED && room > BEACON_NAME_SIZE + TEXT_NUMBER_SIZE)
        text_format(those->named + used, room, "%s%s (line %d)", used ? ", " : "", b->call,
                    b->line);
    else if (!text_ends_with(those->named, ", ..."))
        text_format(those->named + used, room, ", ...");
}

static void warn_of(const left_out *those, const char *why, const beacon_list *list,
                    const char *path)
{
    if (those->count > 0)
        iqf_log(IQF_LOG_WARNING, "%zu of the %zu beacons of '%s' will not be logged, %s: %s",
                those->count, list->count, path, why, those->named);
}

static iqf_status add_listed(watch_list *w, const iqf_stream *in)
{
    beacon_list list;
    left_out outside = {0}, untuned = {0};
    iqf_status status = beacon_list_read(&list, w->path, band_of(in));
    for (size_t i = 0; i < list.count && status == IQF_OK; i++) {
        const beacon *b = &list.beacons[i];
        const size_t before = w->tuner.count;
        status = iqf_within(add_wherever_held(w, in, b), "%s:%d", w->path, b->line);
        if (w->tuner.count == before)
            leave_out(isnan(b->freq_hz) ? &untuned : &outside, b);
    }
    if (status == IQF_OK)
        warn_of(&untuned, "having no frequency", &list, w->path);
    if (status == IQF_OK && w->tuner.count > 0)
        warn_of(&outside, "being outside the input's band", &list, w->path);
    beacon_list_free(&list);
    return status;
}

/* Without a name of its own, a line goes by its frequency. */
static iqf_status name_beacon(beacon *b, const char **names, double offset_hz)
{
    const size_t length = *names ? strcspn(*names, ",;") : 0;
    if (*names && (length == 0 || !beacon_set_call(b, *names, length)))
        return IQF_REFUSE("name needs one for each frequency, of up to %d bytes",
                          BEACON_NAME_SIZE - 1);
    if (*names)
        *names += length + ((*names)[length] != '\0');
    else if (isnan(b->freq_hz))
        text_format(b->call, sizeof b->call, "offset %.10g", offset_hz);
    else
        text_format(b->call, sizeof b->call, "%.13g", b->freq_hz);
    return IQF_OK;
}

static iqf_status add_given(watch_list *w, const iqf_stream *in, const char *all_names)
{
    const bool is_absolute = w->freqs_hz.count > 0;
    const number_list centre = {(double[]){0}, 1};
    const number_list given = is_absolute           ? w->freqs_hz
                              : w->offsets_hz.count ? w->offsets_hz
                                                    : centre;
    const int channels = is_absolute ? 1 : in->channels;
    const char *names = all_names;
    for (int c = 0; c < channels; c++) {
        names = w->has_separate_bands ? names : all_names;
        for (const double *hz = given.values; hz < given.values + given.count; hz++) {
            const double offset_hz = in->offset_hz[c] + *hz;
            beacon b = {.freq_hz = is_absolute ? *hz : in->input_freq_hz + offset_hz,
                        .width_hz = NAN,
                        .keying = KEYING_UNKNOWN,
                        .is_shared = given.count > 1 && w->keying == KEYING_NCDXF};
            const size_t before = w->tuner.count;
            IQF_TRY(name_beacon(&b, &names, offset_hz));
            IQF_TRY(is_absolute ? add_wherever_held(w, in, &b)
                                : add_beacon(w, in, (tuning){c, *hz}, b));
            if (w->tuner.count == before)
                return refuse_frequency(in, *hz);
        }
        if (names && *names && (!w->has_separate_bands || c + 1 == channels))
            return IQF_REFUSE("name has more entries than there are frequencies");
    }
    return IQF_OK;
}

/* A shell may pass names in another encoding, and the outputs are UTF-8. */
static iqf_status add_named(watch_list *w, const iqf_stream *in)
{
    char *names;
    iqf_status status = typed_text_normalise(w->given_names, strlen(w->given_names), &names);
    if (status == IQF_OK)
        status = add_given(w, in, names);
    free(names);
    return status;
}

static iqf_status add_reference(watch_list *w, const iqf_stream *in)
{
    tuning where = {0, w->reference_hz};
    for (int c = 0; watch_list_is_absolute(w) && !holds(in, c, w->reference_hz, &where);)
        if (++c == in->channels)
            return refuse_frequency(in, w->reference_hz);
    w->reference = (int)w->tuner.count;
    return add_line(w, in, where, "reference", (watched){KEYING_CARRIER, 0, w->width_hz});
}

iqf_status watch_list_fill(watch_list *w, const iqf_stream *in)
{
    if ((w->path != NULL) + (w->freqs_hz.count > 0) + (w->offsets_hz.count > 0) > 1)
        return IQF_REFUSE("give only one of offset, freq and list");
    if (w->path && w->given_names)
        return IQF_REFUSE("a list has its own names, so it takes no name");
    if (watch_list_is_absolute(w) && isnan(in->input_freq_hz))
        return IQF_REFUSE("the input's centre frequency is unknown; give --freq%s, or use offset",
                          in->is_complex ? "" : ", which is 0 for direct sampling");
    w->has_separate_bands = are_separate_bands(in);
    IQF_TRY(w->path          ? add_listed(w, in)
            : w->given_names ? add_named(w, in)
                             : add_given(w, in, NULL));
    if (w->tuner.count == 0)
        return IQF_REFUSE(
            "no beacon of '%s' is in the input's band, which is from %.12g to %.12g Hz", w->path,
            band_of(in).low_hz, band_of(in).high_hz);
    w->reference = -1;
    return isnan(w->reference_hz) ? IQF_OK : iqf_within(add_reference(w, in), "reference");
}

void watch_list_free(watch_list *w)
{
    tuner_release(&w->tuner);
    free(w->lines);
    text_list_free(&w->names);
}
