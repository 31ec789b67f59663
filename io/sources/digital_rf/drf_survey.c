#include "io/sources/digital_rf/drf_survey.h"

#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "io/formats/bare_samples.h"
#include "io/formats/sample_file.h"
#include "io/sources/digital_rf/drf_metadata.h"

/* Fill values can be found only by reading. Past this much, a file is searched before the run only
 * if it starts or ends in them, so that a large archive opens quickly. */
#define SEARCHED_BYTES (INT64_C(256) << 20)

static const char from_properties[] = "Digital RF";

/* Before version 2.5 the properties file was called metadata.h5. */
static iqf_status add_if_channel(const char *folder, text_list *properties)
{
    const size_t before = properties->count;
    IQF_TRY(drf_list(folder, DRF_PROPERTIES, properties));
    const bool may_be_old = properties->count == before && !text_ends_with(folder, "/metadata");
    return may_be_old ? drf_list(folder, "metadata.h5", properties) : IQF_OK;
}

/* Adds the properties file of each channel. */
static iqf_status list_channels(const char *input, text_list *properties)
{
    if (text_ends_with(input, DRF_PROPERTIES))
        return text_list_add(properties, input);
    IQF_TRY(add_if_channel(input, properties));
    text_list below = {0};
    iqf_status status = properties->count ? IQF_OK : drf_list(input, "*", &below);
    for (size_t i = 0; i < below.count && status == IQF_OK; i++)
        status = add_if_channel(below.items[i], properties);
    text_list_free(&below);
    return status;
}

static iqf_status choose_channel(const char *input, const text_list *properties, input_info *info)
{
    if (properties->count == 0)
        return IQF_REFUSE(
            "cannot read '%s': it is a folder, and neither it nor any folder in it "
            "has the " DRF_PROPERTIES
            " of a Digital RF channel; for files in a row, name them, as in FOLDER/*.wav",
            input);
    if (properties->count == 1 && !info->recording)
        return text_list_add(&info->files, properties->items[0]);
    name_hint names = {.given = ""};
    for (size_t i = 0; i < properties->count; i++) {
        const char *path = properties->items[i], *end = strrchr(path, '/');
        const char *slash = end ? memrchr(path, '/', (size_t)(end - path)) : NULL;
        const char *start = slash ? slash + 1 : path;
        char name[256];
        text_format(name, sizeof name, "%.*s", end ? (int)(end - start) : 0, start);
        if (info->recording && strcmp(name, info->recording) == 0)
            return text_list_add(&info->files, path);
        name_hint_offer(&names, name);
    }
    return IQF_REFUSE("'%s' holds these Digital RF channels: %s; choose one with --recording",
                      input, names.accepted);
}

typedef struct survey {
    drf_properties properties;
    drf_blocks *blocks;
    int64_t bytes;     /* of the files so far */
    iqf_format format; /* of the first file, as is the next */
    int subchannels;
    failure damage; /* of the first bad file */
    size_t damaged;
} survey;

static iqf_status add_block(survey *s, const drf_file *f, drf_block block)
{
    s->bytes += block.count * f->row_bytes;
    block.is_searched = !s->properties.is_continuous;
    bool must_search = !block.is_searched && s->bytes <= SEARCHED_BYTES;
    if (!block.is_searched && !must_search && !f->is_chunked)
        IQF_TRY(drf_file_ends_in_fill(f, block, &must_search));
    return must_search ? drf_file_without_fill(f, block, s->blocks)
                       : drf_blocks_add(s->blocks, block);
}

static iqf_status add_file(survey *s, const drf_file *f, size_t number)
{
    if (s->blocks->count == 0) {
        s->format = f->format;
        s->subchannels = f->subchannels;
    }
    if (f->format.scalar != s->format.scalar || f->format.is_complex != s->format.is_complex ||
        f->subchannels != s->subchannels)
        return IQF_REFUSE("its samples are not of the same kind as those before it");
    drf_blocks listed = {0};
    iqf_status status = drf_file_index(f, &listed);
    for (size_t i = 0; i < listed.count && status == IQF_OK; i++) {
        listed.items[i].file = number;
        status = add_block(s, f, listed.items[i]);
    }
    free(listed.items);
    return status;
}

/* One bad file must not make the rest of an archive unreadable. */
static iqf_status survey_file(survey *s, const char *path, size_t number)
{
    drf_file f = {0};
    const size_t before = s->blocks->count;
    iqf_status status = drf_file_open(&f, path);
    if (status == IQF_OK)
        status = add_file(s, &f, number);
    drf_file_close(&f);
    if (status != IQF_INVALID)
        return status;
    s->blocks->count = before;
    failure_note(&s->damage, iqf_within(status, "'%s'", path));
    s->damaged++;
    return IQF_OK;
}

static int64_t utc_of(const drf_properties *p, uint64_t index)
{
    const unsigned __int128 scaled = (unsigned __int128)index * p->seconds;
    const unsigned __int128 seconds = scaled / p->samples, rest = scaled % p->samples;
    if (seconds >= INT64_MAX / 1000000000)
        return IQF_UTC_UNKNOWN;
    return (int64_t)(seconds * 1000000000 + (rest * 1000000000 + p->samples / 2) / p->samples);
}

/* Joins what happens at one sample into one break. */
static iqf_status add_break(input_info *info, input_break b)
{
    input_break *last = info->break_count ? &info->breaks[info->break_count - 1] : NULL;
    if (!last || last->at < b.at)
        return input_add_break(info, b);
    last->is_retuned = true;
    last->freq_hz = b.freq_hz;
    return IQF_OK;
}

static iqf_status add_breaks(const drf_blocks *blocks, const drf_retunes *retunes, input_info *info)
{
    uint64_t end = blocks->items[0].index;
    size_t taken = 0;
    info->samples = 0;
    for (const drf_block *b = blocks->items; b < blocks->items + blocks->count; b++) {
        if (b->index < end)
            return IQF_REFUSE("'%s' has samples for a time that earlier ones have covered",
                              info->files.items[b->file]);
        const int64_t lost = (int64_t)IQF_MIN(b->index - end, (uint64_t)MAX_SAMPLE_INDEX);
        if (lost > 0)
            IQF_TRY(add_break(info, (input_break){info->samples, lost, .utc_ns = IQF_UTC_UNKNOWN}));
        end = b->index + (uint64_t)b->count;
        for (; taken < retunes->count && retunes->items[taken].index < end; taken++) {
            const drf_retune *r = &retunes->items[taken];
            const int64_t within = r->index > b->index ? (int64_t)(r->index - b->index) : 0;
            IQF_TRY(add_break(info, (input_break){.at = info->samples + within,
                                                  .is_retuned = true,
                                                  .freq_hz = r->freq_hz,
                                                  .utc_ns = IQF_UTC_UNKNOWN}));
        }
        info->samples += b->count;
        info->may_have_fill |= !b->is_searched;
    }
    info->samples_from = from_properties;
    return IQF_OK;
}

static iqf_status describe(const survey *s, const char *channel, input_info *info)
{
    const drf_properties *p = &s->properties;
    const int64_t row_bytes = s->subchannels * (int64_t)iqf_format_bytes(s->format);
    IQF_TRY(iqf_within(sample_file_describe(info, s->format, row_bytes, from_properties), "'%s'",
                       channel));
    if (bare_samples_frame_bytes(info) != row_bytes)
        return IQF_REFUSE("'%s' has %d subchannels; leave out --channels", channel, s->subchannels);
    const uint64_t first = s->blocks->items[0].index;
    input_learn_rate(info, (double)((long double)p->samples / p->seconds), from_properties);
    input_learn_utc(info, utc_of(p, first), from_properties);
    info->has_exact_time = true;
    drf_retunes retunes = {0};
    iqf_status status = drf_metadata_read(channel, p, first, info, &retunes);
    if (status == IQF_OK)
        status = add_breaks(s->blocks, &retunes, info);
    free(retunes.items);
    return status;
}

static iqf_status survey_channel(const char *properties, const char *channel, input_info *info,
                                 drf_blocks *blocks)
{
    survey s = {.blocks = blocks};
    const size_t first_file = info->files.count;
    IQF_TRY(drf_properties_read(properties, &s.properties));
    IQF_TRY(drf_list_files(channel, &info->files));
    for (size_t i = first_file; i < info->files.count; i++)
        IQF_TRY(survey_file(&s, info->files.items[i], i));
    if (blocks->count > 0 && s.damaged > 0)
        iqf_log(IQF_LOG_WARNING, "%s; files that cannot be read are taken as missing (%zu in all)",
                s.damage.message, s.damaged);
    if (blocks->count > 0)
        return describe(&s, channel, info);
    IQF_TRY(failure_raise(&s.damage));
    info->samples = 0;
    return IQF_REFUSE("'%s' is empty: it holds no samples", channel);
}

iqf_status drf_survey(const char *input, input_info *info, drf_blocks *blocks)
{
    text_list channels = {0};
    iqf_status status = list_channels(input, &channels);
    if (status == IQF_OK)
        status = choose_channel(input, &channels, info);
    text_list_free(&channels);
    IQF_TRY(status);
    const char *properties = info->files.items[info->files.count - 1];
    const char *slash = strrchr(properties, '/');
    char *channel = slash ? text_new("%.*s", (int)(slash - properties), properties) : text_new(".");
    status = channel ? survey_channel(properties, channel, info, blocks) : IQF_FAILED;
    free(channel);
    return status;
}
