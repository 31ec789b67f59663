#include "base/utc.h"

#include <math.h>
#include <string.h>
#include <time.h>

#include "base/text.h"

#define NS_PER_S INT64_C(1000000000)

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

/* Reads exactly `digits` digits in [low, high], then one of `separators` if any are given. */
static bool take(const char **text, int digits, int low, int high, const char *separators,
                 int *value)
{
    *value = 0;
    for (int i = 0; i < digits; i++, ++*text) {
        if (!is_digit(**text))
            return false;
        *value = *value * 10 + (**text - '0');
    }
    if (separators && (**text == '\0' || !strchr(separators, *(*text)++)))
        return false;
    return *value >= low && *value <= high;
}

static bool take_zone(const char *text, int *east_s)
{
    *east_s = 0;
    if (*text == '\0' || text_equal(text, "Z"))
        return true;
    const char sign = *text++;
    int hours, minutes;
    if ((sign != '+' && sign != '-') || !take(&text, 2, 0, 23, ":", &hours) ||
        !take(&text, 2, 0, 59, NULL, &minutes))
        return false;
    *east_s = (sign == '+' ? 60 : -60) * (hours * 60 + minutes);
    return *text == '\0';
}

bool utc_parse(const char *text, int64_t *utc_ns)
{
    int year, month, day, hour, minute, second, east_s;
    if (!take(&text, 4, 1700, 2200, "-", &year) || !take(&text, 2, 1, 12, "-", &month) ||
        !take(&text, 2, 1, 31, "Tt ", &day) || !take(&text, 2, 0, 23, ":", &hour) ||
        !take(&text, 2, 0, 59, ":", &minute) || !take(&text, 2, 0, 60, NULL, &second))
        return false;
    int64_t fraction_ns = 0;
    if (text[0] == '.' && is_digit(text[1])) {
        int64_t place = NS_PER_S / 10;
        for (text++; is_digit(*text); text++, place /= 10)
            fraction_ns += place * (*text - '0');
    }
    if (!take_zone(text, &east_s))
        return false;

    struct tm date = {.tm_year = year - 1900, .tm_mon = month - 1, .tm_mday = day};
    const int64_t midnight = timegm(&date);
    if (date.tm_mday != day) /* timegm turns 30 February into a day of March */
        return false;
    const int of_day = (hour * 60 + minute) * 60 + second - east_s;
    *utc_ns = (midnight + of_day) * NS_PER_S + fraction_ns;
    return true;
}

const char *utc_format(char buffer[UTC_TEXT_SIZE], int64_t utc_ns)
{
    const int64_t remainder = utc_ns % NS_PER_S;
    const long ns = remainder < 0 ? remainder + NS_PER_S : remainder;
    const time_t seconds = utc_ns / NS_PER_S - (remainder < 0);
    struct tm t;
    gmtime_r(&seconds, &t);
    const bool fine = ns % 1000 != 0;
    text_format(buffer, UTC_TEXT_SIZE, "%04d-%02d-%02dT%02d:%02d:%02d.%0*ldZ", t.tm_year + 1900,
                t.tm_mon + 1, t.tm_mday, t.tm_hour, t.tm_min, t.tm_sec, fine ? 9 : 6,
                fine ? ns : ns / 1000);
    return buffer;
}

int64_t utc_after(int64_t utc_ns, double samples, double rate_hz)
{
    if (utc_ns == IQF_UTC_UNKNOWN)
        return utc_ns;
    const long double later = (long double)utc_ns + roundl((long double)samples / rate_hz * 1e9L);
    return fabsl(later) < 9.2e18L ? (int64_t)later : IQF_UTC_UNKNOWN;
}

double steady_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}
