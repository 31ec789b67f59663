#include "io/formats/bare_samples.h"

#include <inttypes.h>
#include <math.h>

#include "io/formats/file_name.h"
#include "io/formats/file_type.h"

/* Extensions that only an input can have. SatDump's do not say that they are of I and Q, and other
 * programs use the same for real samples. */
static const struct extension {
    const char *ending, *format;
    bool is_doubtful;
    double full_scale;
} extensions[] = {
    {".c8", "cs8"},          {".c16", "cs16"}, /* PortaPack */
    {".sc8", "cs8"},         {".sc16", "cs16"},
    {".fc32", "cf32"},       {".fc64", "cf64"},                        /* UHD */
    {".complex32s", "cs16"}, {".complex32u", "cu16"},                  /* Universal Radio Hacker */
    {".uc8", "cu8"},         {".sc16q11", "cs16", .full_scale = 2048}, /* dump1090 and bladeRF */
    {".u8", "cu8", true},    {".s8", "cs8", true},
    {".s16", "cs16", true},  {".s32", "cs32", true},
    {".f32", "cf32", true},
};

static const char from_extension[] = "file extension";

static void learn_extension(const char *name, input_info *info)
{
    iqf_format format;
    if (file_type_raw(name, &format)) /* many a file that is not rtl_433's is called .data */
        (text_ends_with(name, ".data") ? input_learn_format
                                       : input_learn_stated_format)(info, format, from_extension);
    for (const struct extension *e = extensions; e < extensions + IQF_COUNT(extensions); e++) {
        if (!text_ends_with(name, e->ending) || !format_parse(e->format, &format))
            continue;
        if (e->is_doubtful && info->format_from)
            format.is_complex = info->format.is_complex;
        else if (e->is_doubtful && isnan(file_name_facts(name).rate_hz))
            iqf_log(IQF_LOG_NOTE, "'%s' is taken as I and Q; for real samples, give --format r%s",
                    name, e->format + 1);
        input_learn_stated_format(info, format, from_extension);
        info->full_scale = info->format.scalar == format.scalar ? e->full_scale : 0;
    }
}

iqf_status bare_samples_describe(const char *name, input_info *info)
{
    learn_extension(name, info);
    file_name_learn(name, info);
    input_learn_channels(info, 1, "default");
    if (info->format_from)
        return IQF_OK;
    return IQF_REFUSE(
        "the sample format of '%s' is unknown%s; give --format, such as cu8 "
        "(rtl_sdr), cs8 (HackRF), cs16 or cf32 (GNU Radio, gqrx)",
        name, text_ends_with(name, ".sigmf-data") ? ", since its .sigmf-meta file is missing" : "");
}

int64_t bare_samples_frame_bytes(const input_info *info)
{
    return (int64_t)iqf_format_bytes(info->format) * info->channels;
}

iqf_status bare_samples_check_length(const char *name, int64_t bytes, int64_t frame_bytes)
{
    if (bytes <= 0)
        return IQF_REFUSE("'%s' is empty: it holds no samples", name);
    if (bytes < frame_bytes)
        return IQF_REFUSE("'%s' ends after %" PRId64 " of the %" PRId64
                          " bytes of its first sample",
                          name, bytes, frame_bytes);
    if (bytes % frame_bytes != 0)
        iqf_log(IQF_LOG_WARNING,
                "'%s' ends after %" PRId64 " of the %" PRId64
                " bytes of its last sample, which is dropped",
                name, bytes % frame_bytes, frame_bytes);
    return IQF_OK;
}
