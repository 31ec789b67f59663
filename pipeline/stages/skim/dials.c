#include "pipeline/stages/skim/dials.h"

#include <stdlib.h>
#include <string.h>

#define MOST_AUDIO_RATE_HZ 192e3

/* In kilohertz, as WSJT-X lists them for the three IARU regions. */
static const double *const standard_khz[] = {
    [IQF_FT8] = (const double[]){1840, 3573, 5357, 7074, 10136, 14074, 18100, 21074, 24915, 28074,
                                 50313, 50323, 70154, 144174, 222065, 432174, 1296174, 0},
    [IQF_FT4] = (const double[]){3568, 3575, 7047.5, 10140, 14080, 18104, 21140, 24919, 28180,
                                 50318, 144170, 0},
    [IQF_WSPR] = (const double[]){136, 474.2, 1836.6, 3568.6, 5287.2, 5364.7, 7038.6, 10138.7,
                                  14095.6, 18104.6, 21094.6, 24924.6, 28124.6, 50293, 70091, 144489,
                                  432300, 1296500, 0},
};

/* In audio hertz: where signals are looked for, and the part that any receiver passes. */
static const struct audio_band {
    double low, high, core_low, core_high;
} audio_bands[] = {[IQF_FT8] = {100, 4900, 500, 2500},
                   [IQF_FT4] = {100, 4150, 500, 2500},
                   [IQF_WSPR] = {1358, 1642, 1369.5, 1630.5}};

static iqf_status parse_modes(const char *text, bool wanted[IQF_MODES])
{
    static const char *const names[] = {"ft8", "ft4", "wspr", NULL};
    do {
        char name[32];
        text += strspn(text, " ");
        text_format(name, sizeof name, "%.*s", (int)strcspn(text, ", "), text);
        int mode = 0;
        while (names[mode] && !text_equal(name, names[mode]))
            mode++;
        if (!names[mode])
            return name_refuse("mode", name, names);
        wanted[mode] = true;
        text += strcspn(text, ",");
    } while (*text++);
    return IQF_OK;
}

/* `offset_hz` is the dial's from the source's centre. It adds nothing unless the source holds half
 * of the band's core. */
static iqf_status add_dial(dial_list *list, const iqf_stream *in, tuner *t, dial d,
                           double offset_hz)
{
    const struct audio_band *a = &audio_bands[d.mode];
    const double low = fmax(a->low, (in->is_complex ? -in->rate_hz / 2 : 0) - offset_hz);
    const double high = fmin(a->high, in->rate_hz / 2 - offset_hz);
    const double core_low = fmax(low, a->core_low), core_high = fmin(high, a->core_high);
    if (core_high - core_low < (a->core_high - a->core_low) / 2)
        return IQF_OK;
    const mode_facts *m = facts_of_mode(d.mode);
    const double centre = d.centre_audio_hz = round((low + high) / 2);
    IQF_TRY(tuner_add(t, in, (tuning){d.source, offset_hz + centre}));
    IQF_TRY(iqf_make_room(&list->dials, list->count, sizeof *list->dials));
    IQF_TRY(iqf_make_room(&list->bands, list->count, sizeof *list->bands));
    list->dials[list->count] = d;
    list->bands[list->count++] = (iqf_band){
        d.mode, (float)(low - centre), (float)(high - (m->tones - 1) / m->symbol_s - centre),
        (float)(core_low - centre), (float)(core_high - centre)};
    return IQF_OK;
}

/* Real samples start at 0 Hz unless they are said to start elsewhere. */
static double centre_of(const iqf_stream *in, int channel)
{
    const bool starts_at_zero = isnan(in->input_freq_hz) && (!in->is_complex || in->was_real);
    return (starts_at_zero ? 0 : in->input_freq_hz) + in->offset_hz[channel];
}

static iqf_status add_everywhere(dial_list *list, const iqf_stream *in, tuner *t, iqf_mode mode,
                                 double hz)
{
    for (size_t i = 0; i < list->count; i++)
        if (list->dials[i].mode == mode && list->dials[i].hz == hz)
            return IQF_OK;
    for (int c = 0; c < in->channels; c++)
        IQF_TRY(add_dial(list, in, t, (dial){mode, c, .hz = hz}, hz - centre_of(in, c)));
    return IQF_OK;
}

static iqf_status refuse_band(const iqf_stream *in, const char *what, const char *remedy)
{
    const double centre_hz = centre_of(in, 0), half_hz = in->rate_hz / 2;
    return IQF_REFUSE("%s in the input's band, which is from %.12g to %.12g Hz; %s", what,
                      centre_hz - (in->is_complex ? half_hz : 0), centre_hz + half_hz, remedy);
}

static iqf_status find_in_radio_band(dial_list *list, const iqf_stream *in, tuner *t,
                                     const bool *wanted)
{
    if (isnan(centre_of(in, 0)))
        return IQF_REFUSE(
            "the input's centre frequency is unknown; give --freq. If it is audio in two "
            "tracks, give --channels 2");
    if (in->is_retuned)
        return IQF_REFUSE(
            "it needs one centre, but the input is retuned; pick one part of a recording "
            "with --skip and --duration");
    for (size_t given = 0; given < list->given_hz.count; given++) {
        const double *hz = &list->given_hz.values[given];
        for (int mode = 0; mode < IQF_MODES; mode++)
            IQF_TRY(wanted[mode] ? add_everywhere(list, in, t, mode, *hz) : IQF_OK);
        bool is_found = false;
        for (size_t i = 0; i < list->count; i++)
            is_found |= list->dials[i].hz == *hz;
        char what[64];
        text_format(what, sizeof what, "the audio of dial %.12g Hz is not", *hz);
        if (!is_found)
            return refuse_band(in, what, "give dials in hertz, or as 14074k");
    }
    for (int mode = 0; mode < IQF_MODES && list->given_hz.count == 0; mode++)
        for (const double *khz = standard_khz[mode]; *khz && wanted[mode]; khz++)
            IQF_TRY(add_everywhere(list, in, t, mode, round(1000 * *khz)));
    return list->count
               ? IQF_OK
               : refuse_band(in, "no standard dial frequency is", "give dial, or check --freq");
}

/* A standard dial in kilohertz or megahertz is not a frequency that anyone listens on. */
static iqf_status check_unit(double hz)
{
    for (int mode = 0; mode < IQF_MODES; mode++)
        for (const double *khz = standard_khz[mode]; *khz && hz < 100e3; khz++)
            if (fabs(hz / *khz - 1) < 1e-4 || fabs(1000 * hz / *khz - 1) < 1e-4)
                return IQF_REFUSE("the dial is %.12g Hz; for %.12g kHz give %.12gk", hz, *khz,
                                  *khz);
    return IQF_OK;
}

static iqf_status find_in_audio(dial_list *list, const iqf_stream *in, tuner *t, const bool *wanted)
{
    const number_list *given = &list->given_hz;
    if (given->count > 0 && given->count != (size_t)in->channels)
        return IQF_REFUSE(
            "the input is a receiver's audio, so it takes one dial for each of its channels");
    for (int c = 0; c < in->channels; c++) {
        const double own_hz = in->input_freq_hz + in->offset_hz[c],
                     hz = given->count ? given->values[c] : own_hz;
        IQF_TRY(check_unit(hz));
        if (fabs(hz - own_hz) > 0.5)
            return IQF_REFUSE("dial is %.12g Hz, but the input is audio whose dial is %.12g Hz", hz,
                              own_hz);
        for (int mode = 0; mode < IQF_MODES; mode++)
            IQF_TRY(wanted[mode] ? add_dial(list, in, t, (dial){mode, c, .hz = hz}, 0) : IQF_OK);
    }
    return list->count
               ? IQF_OK
               : IQF_REFUSE("audio at %.10g S/s cannot hold these modes, which lie round 1500 Hz",
                            in->rate_hz);
}

iqf_status dials_find(dial_list *list, const iqf_stream *in, tuner *t)
{
    bool wanted[IQF_MODES] = {false};
    IQF_TRY(parse_modes(list->modes, wanted));
    const bool is_audio = !in->is_complex && in->rate_hz <= MOST_AUDIO_RATE_HZ;
    return (is_audio ? find_in_audio : find_in_radio_band)(list, in, t, wanted);
}

void dials_free(dial_list *list)
{
    free(list->dials);
    free(list->bands);
}
