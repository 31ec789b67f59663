#include "io/formats/file_name.h"

#include <math.h>
#include <string.h>

#define DIGITS "0123456789"

static const char from_name[] = "file name";

/* %Y %m %d %H %M %S are as in strftime, with %b for an English month, any fraction of a second
 * after %S, and %L for milliseconds. %f is a frequency with an optional k, M or G, %k one in bare
 * kHz, %r a rate, and %n any other number. Case is ignored. */
static const struct {
    const char *pattern;
    bool is_local, is_audio;
    const char *format;
} conventions[] = {
    {"gqrx_%Y%m%d_%H%M%S_%f_%r_fc", .format = "cf32"},
    {"gqrx_%Y%m%d_%H%M%S_%f.wav", .is_audio = true},
    {"HackRF_%Y%m%d_%H%M%SZ_%fHz", true},         /* despite the Z */
    {"%Y%m%d_%H%M%SZ_%fHz_AF", .is_audio = true}, /* SDR# and HDSDR */
    {"%Y%m%d_%H%M%SZ_%fHz"},                      /* those and SDRuno */
    {"%Y%m%dT%H%M%SZ_%f_"},                       /* KiwiSDR and ka9q-radio */
    {"%n%Y-%m-%dT%H:%M:%SZ"},                     /* ka9q-radio */
    {"baseband_%fHz_%H-%M-%S_%d-%m-%Y", true},    /* SDR++ */
    {"audio_%fHz_%H-%M-%S_%d-%m-%Y", true, true},
    {"baseband_%fHz"},
    {"SDRconnect_IQ_%Y%m%d_%H%M%S_%fHz", true},
    {"%d-%b-%Y %H%M%S %fHz", true},   /* SDR Console */
    {"%Y-%m-%d_%H-%M-%S_%rSPS_%fHz"}, /* SatDump */
    {"%Y-%m-%d_%H-%M-%S-%L_%rSPS_%fHz"},
    {"%Y-%m-%dT%H_%M_%S_%L"},   /* SDRangel */
    {"%Y-%m-%dT%H_%M_%SZ_%k_"}, /* a KiwiSDR's own page */
    {"%Y-%m-%dT%H_%M_%SZ"},
    {"%Y-%m-%dT%H-%M-%SZ"},
    {"%Y%m%dT%H%M%SZ"},
};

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
    if (**text == '.' && strspn(*text + 1, DIGITS) > 0)
        for (int place = 100000000; *++*text >= '0' && **text <= '9'; place /= 10)
            time->nanosecond += place * (**text - '0');
    return true;
}

static bool take_field(char code, const char **text, name_facts *facts)
{
    civil_time *t = &facts->time;
    double other;
    switch (code) {
    case 'n':
        return take_number(text, &other);
    case 'L':
        if (!take_digits(text, 3, &t->nanosecond))
            return false;
        t->nanosecond *= 1000000;
        return true;
    case 'f':
        return take_number(text, &facts->freq_hz);
    case 'k':
        if (!take_number(text, &other) || is_word_character(**text) || (*text)[-1] > '9')
            return false;
        facts->freq_hz = round(1e6 * other) / 1e3;
        return true;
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

static const char *without_folder(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* WSJT-X names a slot by its start alone, without the century or FT4's half second. */
static bool is_wsjtx_name(const char *name, name_facts *facts)
{
    char dated[32];
    text_format(dated, sizeof dated, "20%s", name);
    if (!matches("%Y%m%d_%H%M%S.wav", dated, facts) && !matches("%Y%m%d_%H%M.wav", dated, facts))
        return false;
    facts->time.nanosecond = facts->time.second % 15 == 7 ? 500000000 : 0;
    facts->is_audio = true;
    return true;
}

name_facts file_name_facts(const char *path)
{
    const char *name = without_folder(path);
    name_facts facts;
    if (is_wsjtx_name(name, &facts))
        return facts;
    for (size_t i = 0; i < IQF_COUNT(conventions); i++) {
        for (const char *place = name; *place; place++) {
            if (!starts_word(name, place) || !matches(conventions[i].pattern, place, &facts))
                continue;
            facts.is_local = conventions[i].is_local;
            facts.is_audio = conventions[i].is_audio;
            facts.format = conventions[i].format;
            return facts;
        }
    }
    return (name_facts){.freq_hz = NAN, .rate_hz = NAN};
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

/* What the word beside a number of hertz says that it is. */
typedef enum role { UNLABELLED, CENTRE, RATE, OTHER, ROLE_COUNT } role;

static bool is_separator(char c)
{
    return c && strchr("_- =", c);
}

/* The number lies from `place` to `end`. A label goes before it, but "2MHz_bw" is usual too. */
static role role_of(const char *name, const char *place, const char *end)
{
    static const struct {
        const char *word;
        role role;
    } labels[] = {
        {"fc", CENTRE},       {"cf", CENTRE},     {"freq", CENTRE},     {"frequency", CENTRE},
        {"centre", CENTRE},   {"center", CENTRE}, {"fs", RATE},         {"sr", RATE},
        {"samplerate", RATE}, {"bw", OTHER},      {"bandwidth", OTHER}, {"span", OTHER},
        {"wide", OTHER},      {"if", OTHER},      {"offset", OTHER},    {"shift", OTHER},
        {"tone", OTHER},      {"dev", OTHER},     {"rate", OTHER},      {"step", OTHER}};
    role found = UNLABELLED;
    for (size_t i = 0; i < IQF_COUNT(labels); i++) {
        const char *word = labels[i].word;
        const ptrdiff_t length = (ptrdiff_t)strlen(word);
        if (place - name > length && is_separator(place[-1]) &&
            starts_word(name, place - 1 - length) && text_starts_with(place - 1 - length, word))
            return labels[i].role;
        if (labels[i].role == OTHER && is_separator(*end) && text_starts_with(end + 1, word) &&
            !is_word_character(end[1 + length]) &&
            !(is_separator(end[1 + length]) && decimal_length(end + 2 + length)))
            found = OTHER;
    }
    return found;
}

/* rtl_433 takes any bare M for the centre and any bare k for the rate, but people also write "4M"
 * for a rate. So those count only in its own "_433.92M_250k". */
static void read_words(const char *name, double values[ROLE_COUNT])
{
    double first, second;
    for (const char *place = name; *place; place++) {
        const char *end = place;
        if (!starts_word(name, place) || !take_number(&end, &first))
            continue;
        const double value = may_be_decimals(name, place) ? INFINITY : first;
        if (text_starts_with(end, "Hz") && !is_word_character(end[2])) {
            offer(&values[role_of(name, place, end + 2)], value);
        } else if (text_starts_with(end, "sps") && !is_word_character(end[3])) {
            offer(&values[RATE], value);
        } else if (text_starts_with(end - 1, "M_")) {
            const char *rate = end + 1;
            if (take_number(&rate, &second) && (rate[-1] | 0x20) == 'k' &&
                !is_word_character(*rate)) {
                offer(&values[CENTRE], value);
                offer(&values[RATE], second);
            }
        }
        place = end - 1;
    }
}

/* A number of hertz that is not well above the rate could be a bandwidth, a tone or the rate. Where
 * there is no rate to compare it with, so could a round one. */
static bool must_be_centre(double hz, const input_info *info)
{
    if (info->rate_from)
        return hz > 1.5 * info->rate_hz;
    return hz > 100e6 || (hz > 1e6 && fmod(hz, 1e6) != 0);
}

void file_name_learn_rate(const char *path, input_info *info)
{
    double values[ROLE_COUNT] = {NAN, NAN, NAN, NAN};
    read_words(without_folder(path), values);
    input_learn_rate(info, file_name_facts(path).rate_hz, from_name);
    input_learn_rate(info, values[RATE], from_name);
}

static void learn_centre_word(const char *path, input_info *info)
{
    double values[ROLE_COUNT] = {NAN, NAN, NAN, NAN};
    read_words(without_folder(path), values);
    input_learn_freq(info, values[CENTRE], from_name);
    if (isnan(values[CENTRE]) && must_be_centre(values[UNLABELLED], info))
        input_learn_freq(info, values[UNLABELLED], from_name);
    if (!info->freq_from && !(isnan(values[CENTRE]) && isnan(values[UNLABELLED])))
        iqf_log(IQF_LOG_NOTE,
                "the hertz in the name of '%s' could mean several things, so its centre is "
                "unknown; --freq gives it",
                path);
}

int64_t utc_refined(int64_t utc_ns, const civil_time *finer)
{
    /* Zones differ by quarters of an hour. ka9q-radio keeps one digit of its milliseconds. */
    const int64_t second_ns = 1000000000, zone_ns = 900 * second_ns, rough_ns = second_ns / 100;
    const int64_t finer_ns = utc_from_civil(finer, false);
    if (utc_ns < 0 || finer_ns < 0 || utc_ns % second_ns >= rough_ns ||
        utc_ns % zone_ns / second_ns != finer_ns % zone_ns / second_ns)
        return utc_ns;
    return IQF_MAX(utc_ns, utc_ns - utc_ns % second_ns + finer->nanosecond);
}

void file_name_learn(const char *path, input_info *info)
{
    const name_facts facts = file_name_facts(path);
    iqf_format format;
    if (facts.format && format_parse(facts.format, &format))
        input_learn_format(info, format, from_name);
    input_learn_freq(info, facts.freq_hz, from_name);
    file_name_learn_rate(path, info);
    if (info->utc_from && !info->has_exact_time && !input_is_flag(info->utc_from))
        info->utc_ns = utc_refined(info->utc_ns, &facts.time);
    input_learn_utc(info, utc_from_civil(&facts.time, facts.is_local),
                    facts.is_local ? "file name" UTC_FROM_LOCAL : from_name);
    learn_centre_word(path, info);
}
