#include "io/formats/bare_samples.h"

#include <inttypes.h>

#include "io/formats/file_name.h"
#include "io/formats/file_type.h"

iqf_status bare_samples_describe(const char *name, input_info *info)
{
    iqf_format format;
    if (file_type_raw(name, &format))
        input_learn_format(info, format, "file extension");
    file_name_learn(name, true, info);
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
