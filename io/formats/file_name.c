#include "io/formats/file_name.h"

#include <math.h>
#include <string.h>

#include "base/utc.h"

#define DIGITS "0123456789"

static const char from_name[] = "file name";

/* %Y %m %d %H %M %S are as in strftime, with %b for an English month and any fraction of a second
 * after %S. %f is a frequency with an optional k, M or G, and %r a rate. Case is ignored. */
static const struct {
    const char *pattern;
    bool is_local;
    const char *format;
} conventions[] = {
    {"gqrx_%Y%m%d_%H%M%S_%f_%r_fc", false, "cf32"},
    {"SDRSharp_%Y%m%d_%H%M%SZ_%fHz"},
    {"HDSDR_%Y%m%d_%H%M%SZ_%fHz"},
    {"SDRuno_%Y%m%d_%H%M%SZ_%fHz"},
    {"%Y%m%dT%H%M%SZ_%f_"},                    /* KiwiSDR */
    {"HackRF_%Y%m%d_%H%M%SZ_%fHz", true},      /* despite the Z */
    {"baseband_%fHz_%H-%M-%S_%d-%m-%Y", true}, /* SDR++ */
    {"baseband_%fHz"},
    {"SDRconnect_IQ_%Y%m%d_%H%M%S_%fHz", true},
    {"%d-%b-%Y %H%M%S %fHz", true}, /* SDR Console */
};

typedef struct name_facts {
    civil_time time;
    double freq_hz, rate_hz;
} name_facts;

static bool is_word_character(char c)
{
    return (c >= '0' && c <= '9') || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z');
}

static size_t decimal_length(const char *text)
{
    const size_t whole = strspn(text, DIGITS);
    const size_t fraction = whole && text[whole] == '.' ? strspn(text + whole + 1, DIGITS) : 0;
    return whole + (fraction ? 1 + fraction : 0);
}

/* Digits with an optional fraction and multiplier. */
static bool take_number(const char **text, double *value)
{
    const int length = (int)decimal_length(*text), next = (*text)[length] & ~0x20;
    const bool scaled = next == 'K' || next == 'M' || next == 'G';
    char copy[TEXT_NUMBER_SIZE];
    const int needed = text_format(copy, sizeof copy, "%.*s%c", length, *text, scaled ? next : 0);
    *text += length + scaled;
    return length > 0 && needed < (int)sizeof copy && text_to_number(copy, value);
}

static bool take_digits(const char **text, size_t count, int *value)
{
    if (strspn(*text, DIGITS) < count)
        return false;
    for (*value = 0; count > 0; count--)
        *value = 10 * *value + (*(*text)++ - '0');
    return true;
}

static bool take_month(const char **text, int *month)
{
    static const char *const names[] = {"jan", "feb", "mar", "apr", "may", "jun",
                                        "jul", "aug", "sep", "oct", "nov", "dec"};
    for (*month = 1; *month <= 12; ++*month) {
        if (text_starts_with(*text, names[*month - 1])) {
            *text += 3;
            return true;
        }
    }
    return false;
}

static bool take_seconds(const char **text, civil_time *time)
{
    if (!take_digits(text, 2, &time->second))
        return false;
    if (**text == '.')
        for (int place = 100000000; *++*text >= '0' && **text <= '9'; place /= 10)
            time->nanosecond += place * (**text - '0');
    return true;
}

static bool take_field(char code, const char **text, name_facts *facts)
{
    civil_time *t = &facts->time;
    switch (code) {
    case 'f':
        return take_number(text, &facts->freq_hz);
    case 'r':
        return take_number(text, &facts->rate_hz);
    case 'Y':
        return take_digits(text, 4, &t->year);
    case 'b':
        return take_month(text, &t->month);
    case 'm':
        return take_digits(text, 2, &t->month);
    case 'd':
        return take_digits(text, 2, &t->day);
    case 'H':
        return take_digits(text, 2, &t->hour);
    case 'M':
        return take_digits(text, 2, &t->minute);
    default:
        return take_seconds(text, t);
    }
}

static bool matches(const char *pattern, const char *text, name_facts *facts)
{
    *facts = (name_facts){.freq_hz = NAN, .rate_hz = NAN};
    for (; *pattern; pattern++) {
        if (*pattern == '%') {
            if (!take_field(*++pattern, &text, facts))
                return false;
        } else if (!text_starts_with(text++, (const char[]){*pattern, '\0'})) {
            return false;
        }
    }
    return true;
}

/* Users often put words of their own in front. */
static bool starts_word(const char *name, const char *place)
{
    return place == name || !is_word_character(place[-1]);
}

static bool learn_convention(const char *name, input_info *info)
{
    name_facts facts;
    iqf_format format;
    for (size_t i = 0; i < IQF_COUNT(conventions); i++) {
        for (const char *place = name; *place; place++) {
            if (!starts_word(name, place) || !matches(conventions[i].pattern, place, &facts))
                continue;
            const bool is_local = conventions[i].is_local;
            input_learn_freq(info, facts.freq_hz, from_name);
            input_learn_rate(info, facts.rate_hz, from_name);
            input_learn_utc(info, utc_from_civil(&facts.time, is_local),
                            is_local ? "file name" UTC_FROM_LOCAL : from_name);
            if (conventions[i].format && format_parse(conventions[i].format, &format))
                input_learn_format(info, format, from_name);
            return true;
        }
    }
    return false;
}

/* Whether `place` follows "433_", "433," or "433.", so that it may be the decimals of a number. */
static bool may_be_decimals(const char *name, const char *place)
{
    if (place == name || !strchr("_,.", place[-1]))
        return false;
    const char *word = place - 1;
    while (word > name && word[-1] >= '0' && word[-1] <= '9')
        word--;
    const ptrdiff_t digits = place - 1 - word;
    return digits >= 1 && digits <= 4 && starts_word(name, word) &&
           strspn(place, DIGITS) == decimal_length(place);
}

/* A value counts only if every word of its kind gives the same one. */
static void offer(double *value, double found)
{
    *value = isnan(*value) || *value == found ? found : INFINITY;
}

/* rtl_433 takes any bare M for the centre and any bare k for the rate, but people also write "4M"
 * for a rate. So those count only in its own "_433.92M_250k". */
static void learn_words(const char *name, input_info *info)
{
    double freq_hz = NAN, rate_hz = NAN, first, second;
    for (const char *place = name; *place; place++) {
        const char *end = place;
        if (!starts_word(name, place) || !take_number(&end, &first))
            continue;
        const double value = may_be_decimals(name, place) ? INFINITY : first;
        if (text_starts_with(end, "Hz") && !is_word_character(end[2])) {
            offer(&freq_hz, value);
        } else if (text_starts_with(end, "sps") && !is_word_character(end[3])) {
            offer(&rate_hz, value);
        } else if (text_starts_with(end - 1, "M_")) {
            const char *rate = end + 1;
            if (take_number(&rate, &second) && (rate[-1] | 0x20) == 'k' &&
                !is_word_character(*rate)) {
                offer(&freq_hz, value);
                offer(&rate_hz, second);
            }
        }
        place = end - 1;
    }
    input_learn_freq(info, freq_hz, from_name);
    input_learn_rate(info, rate_hz, from_name);
}

void file_name_learn(const char *path, bool is_bare, input_info *info)
{
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    if (!learn_convention(name, info) && is_bare)
        learn_words(name, info);
}
