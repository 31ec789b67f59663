#include "io/containers/wav_auxi.h"

#include <math.h>

#include "base/bytes.h"
#include "base/utc.h"

enum { STOP_TIME_AT = 16, CENTRE_AT = 32, MAX_XML_BYTES = 16 << 10 };

static const char from_auxi[] = "WAV auxi chunk";

/* Windows' SYSTEMTIME, whose third field is the weekday. */
static void read_binary(wav_auxi *auxi, const uint8_t *body)
{
    int field[8];
    for (ptrdiff_t i = 0; i < 8; i++)
        field[i] = (int)bytes_little(body + 2 * i, 2);
    const civil_time start = {field[0],
                              field[1],
                              field[3],
                              field[4],
                              field[5],
                              field[6],
                              IQF_MIN(field[7], 999) * 1000000};
    /* SDRangel writes local time, and can be told by its empty stop time. */
    auxi->is_local = bytes_little(body + STOP_TIME_AT, 2) == 0;
    auxi->utc_ns = utc_from_civil(&start, auxi->is_local);
    auxi->has_time = auxi->utc_ns != IQF_UTC_UNKNOWN;
    auxi->freq_hz = (double)bytes_little(body + CENTRE_AT, 4);
}

/* 0 if it is absent. The rest of the XML names the user and their folders, and is left alone. */
static double attribute(const char *xml, const char *name)
{
    for (const char *found = xml; (found = strstr(found, name)); found++) {
        const char *value = found + strlen(name), *end;
        if (found == xml || found[-1] > ' ' || value[0] != '=' || !value[1])
            continue;
        const double number = text_to_double(value + 2, &end);
        return *end == value[1] && isfinite(number) ? number : 0;
    }
    return 0;
}

/* In UTF-16 or UTF-8. Without its zero bytes, the ASCII in either is plain text. */
static void read_xml(wav_auxi *auxi, char *body, size_t size)
{
    size_t length = 0;
    for (size_t i = 0; i < size; i++)
        if (body[i])
            body[length++] = body[i];
    body[length] = '\0';
    auxi->freq_hz = attribute(body, "RadioCenterFreq");
    const double seconds = attribute(body, "UTCSeconds");
    auxi->utc_ns = utc_after(0, seconds, 1);
    auxi->has_time = seconds > 0 && auxi->utc_ns != IQF_UTC_UNKNOWN;
}

iqf_status wav_auxi_read(wav_auxi *auxi, const sample_file *file, int64_t at, int64_t size)
{
    char body[MAX_XML_BYTES + 1] = "";
    const size_t taken = (size_t)IQF_MIN(size, MAX_XML_BYTES);
    IQF_TRY(sample_file_peek(file, at, body, taken));
    if (body[0] == '<' || memcmp(body, "\xff\xfe", 2) == 0 || memcmp(body, "\xef\xbb\xbf", 3) == 0)
        read_xml(auxi, body, taken);
    else if (taken >= CENTRE_AT + 4)
        read_binary(auxi, (const uint8_t *)body);
    return IQF_OK;
}

void wav_auxi_learn(const wav_auxi *auxi, const input_info *named, input_info *info)
{
    const bool has_wrapped = named->freq_hz >= 0x1p32 && auxi->freq_hz < 0x1p32;
    if (auxi->freq_hz > 0 && !has_wrapped)
        input_learn_freq(info, auxi->freq_hz, from_auxi);
    if (auxi->has_time && !(auxi->is_local && named->utc_from))
        input_learn_utc(info, auxi->utc_ns,
                        auxi->is_local ? "WAV auxi chunk" UTC_FROM_LOCAL : from_auxi);
}
