/* The 77 bits of FT8 and FT4. Each function reads its type's fields in order. */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "io/messages/message.h"

/* As they have been since 2023, when three Canadian sections were renamed and two added. */
static const char sections[SECTION_COUNT][4] = {
    "AB",  "AK",  "AL",  "AR",  "AZ",  "BC",  "CO", "CT",  "DE", "EB",  "EMA", "ENY", "EPA",
    "EWA", "GA",  "GH",  "IA",  "ID",  "IL",  "IN", "KS",  "KY", "LA",  "LAX", "NS",  "MB",
    "MDC", "ME",  "MI",  "MN",  "MO",  "MS",  "MT", "NC",  "ND", "NE",  "NFL", "NH",  "NL",
    "NLI", "NM",  "NNJ", "NNY", "TER", "NTX", "NV", "OH",  "OK", "ONE", "ONN", "ONS", "OR",
    "ORG", "PAC", "PR",  "QC",  "RI",  "SB",  "SC", "SCV", "SD", "SDG", "SF",  "SFL", "SJV",
    "SK",  "SNJ", "STX", "SV",  "TN",  "UT",  "VA", "VI",  "VT", "WCF", "WI",  "WMA", "WNY",
    "WPA", "WTX", "WV",  "WWA", "WY",  "DX",  "PE", "NB"};

/* States and provinces, and then those of the Netherlands. */
static const char states[][4] = {
    "AL", "AK", "AZ", "AR",  "CA", "CO", "CT", "DE", "FL", "GA", "HI", "ID", "IL", "IN",  "IA",
    "KS", "KY", "LA", "ME",  "MD", "MA", "MI", "MN", "MS", "MO", "MT", "NE", "NV", "NH",  "NJ",
    "NM", "NY", "NC", "ND",  "OH", "OK", "OR", "PA", "RI", "SC", "SD", "TN", "TX", "UT",  "VT",
    "VA", "WA", "WV", "WI",  "WY", "NB", "NS", "QC", "ON", "MB", "SK", "AB", "BC", "NWT", "NF",
    "LB", "NU", "YT", "PEI", "DC", "DR", "FR", "GD", "GR", "OV", "ZH", "ZL"};

typedef struct reader {
    const bit_string *bits;
    const call_book *book;
    message_text *message;
    int place, spelled;
    bool is_bad;
} reader;

static uint32_t take(reader *r, int count)
{
    r->place += count;
    return (uint32_t)field_at(r->bits, r->place - count, count);
}

/* Adds a word, unless it is empty. */
IQF_PRINTF(2) static void say(reader *r, const char *format, ...)
{
    char word[32], *text = r->message->text;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(word, sizeof word, format, arguments);
    va_end(arguments);
    const size_t length = strlen(text);
    text_format(text + length, sizeof r->message->text - length, "%s%s", length && *word ? " " : "",
                word);
}

typedef struct station {
    char shown[CALL_SIZE + 2], call[CALL_SIZE];
} station;

static station hashed_station(const reader *r, uint32_t hash, int bits)
{
    const char *call = call_book_find(r->book, hash, bits);
    station s;
    text_format(s.shown, sizeof s.shown, "<%s>", call ? call : "...");
    text_format(s.call, sizeof s.call, "%s", call ? call : "");
    return s;
}

static station spelled_station(reader *r, const char *call, const char *suffix)
{
    station s;
    text_format(s.call, sizeof s.call, "%s%s", call, suffix);
    text_format(s.shown, sizeof s.shown, "%s", s.call);
    text_format(r->message->spelled[r->spelled++], CALL_SIZE, "%s", s.call);
    r->is_bad |= strlen(call) < 3 || strchr(call, ' ');
    return s;
}

static station token_of(reader *r, uint32_t code)
{
    static const char *const letters[] = {" " LETTERS, " " LETTERS, " " LETTERS, " " LETTERS, NULL};
    station s = {""};
    char word[8];
    if (code <= CALL_CQ) {
        text_format(s.shown, sizeof s.shown, "%s", code == 0 ? "DE" : code == 1 ? "QRZ" : "CQ");
    } else if (code < CALL_CQ_LETTERS) {
        text_format(s.shown, sizeof s.shown, "CQ %03u", code - CALL_CQ - 1);
    } else {
        r->is_bad |= !spell_number(code - CALL_CQ_LETTERS, letters, word) || !*trim_spaces(word) ||
                     strchr(word, ' ');
        text_format(s.shown, sizeof s.shown, "CQ %s", word);
    }
    return s;
}

/* With a `suffix`, a flag follows that adds it. Two prefixes that do not fit are sent as others. */
static station take_station(reader *r, const char *suffix)
{
    const uint32_t code = take(r, 28);
    const bool has_suffix = suffix && take(r, 1);
    if (code < CALL_TOKENS)
        return token_of(r, code);
    if (code < CALL_STANDARD)
        return hashed_station(r, code - CALL_TOKENS, 22);
    char sent[8], call[CALL_SIZE];
    spell_number(code - CALL_STANDARD, standard_call_alphabets, sent);
    const bool is_eswatini = text_starts_with(sent, "3D0"),
               is_guinea = *sent == 'Q' && sent[1] >= 'A';
    text_format(call, sizeof call, "%s%s",
                is_eswatini ? "3DA"
                : is_guinea ? "3X"
                            : "",
                trim_spaces(sent) + (is_eswatini ? 2 : is_guinea));
    return spelled_station(r, call, has_suffix ? suffix : "");
}

static void say_stations(reader *r, const station *to, const station *from)
{
    say(r, "%s", to->shown);
    say(r, "%s", from->shown);
    text_format(r->message->call, CALL_SIZE, "%s", from->call);
}

static void read_stations(reader *r, const char *suffix)
{
    const station to = take_station(r, suffix), from = take_station(r, suffix);
    say_stations(r, &to, &from);
}

static const char *const last_words[] = {"", "RRR", "RR73", "73"};

static void read_standard(reader *r, const char *suffix)
{
    read_stations(r, suffix);
    const char *roger = take(r, 1) ? "R" : "";
    const int code = (int)take(r, 15), report = code - EXCHANGE_ZERO_DB;
    if (code < EXCHANGE_WORDS) {
        char square[8];
        spell_number(code, square_alphabets, square);
        say(r, "%s", roger);
        say(r, "%s", square);
        text_format(r->message->locator, sizeof r->message->locator, "%s",
                    code == EXCHANGE_RR73_SQUARE ? "" : square);
    } else if (code > EXCHANGE_73) {
        say(r, "%s%+03d", roger, report > 50 ? report - 101 : report);
    } else if (code > EXCHANGE_WORDS) {
        say(r, "%s", last_words[code - EXCHANGE_NOTHING]);
    }
    r->is_bad |= code == EXCHANGE_WORDS || code > EXCHANGE_LAST;
}

static void read_roundup(reader *r)
{
    say(r, "%s", take(r, 1) ? "TU;" : "");
    read_stations(r, NULL);
    say(r, "%s", take(r, 1) ? "R" : "");
    say(r, "5%u9", take(r, 3) + 2);
    const int code = (int)take(r, 13), state = code - ROUNDUP_SERIALS - 1,
              named = IQF_COUNT(states);
    if (state < 0)
        say(r, "%04d", code);
    else if (state < named)
        say(r, "%s", states[state]);
    else
        say(r, "X%02d", state - named + 1);
    r->is_bad |= code % ROUNDUP_SERIALS == 0 || state >= STATE_COUNT;
}

static void read_nonstandard(reader *r)
{
    const char *alphabets[12] = {0};
    for (int i = 0; i < 11; i++)
        alphabets[i] = CALL_CHARACTERS;
    const station hashed = hashed_station(r, take(r, 12), 12);
    char call[CALL_SIZE];
    r->is_bad |= !spell_number(field_at(r->bits, 12, 58), alphabets, call);
    r->place += 58;
    const station spelled = spelled_station(r, trim_spaces(call), "");
    const bool is_first = take(r, 1);
    const char *word = last_words[take(r, 2)];
    if (take(r, 1)) {
        say_stations(r, &(station){"CQ"}, &spelled);
        return;
    }
    say_stations(r, is_first ? &spelled : &hashed, is_first ? &hashed : &spelled);
    say(r, "%s", word);
}

static void read_vhf_contest(reader *r)
{
    const station to = hashed_station(r, take(r, 12), 12),
                  from = hashed_station(r, take(r, 22), 22);
    say_stations(r, &to, &from);
    say(r, "%s", take(r, 1) ? "R" : "");
    const uint32_t report = 52 + take(r, 3), serial = take(r, 11), place = take(r, 25);
    char *locator = r->message->locator;
    r->is_bad |= !spell_number(place / (24 * 24), square_alphabets, locator);
    text_format(locator + 4, 3, "%c%c", 'A' + place / 24 % 24, 'A' + place % 24);
    say(r, "%u%04u %s", report, serial, locator);
}

static void read_free_text(reader *r)
{
    unsigned __int128 number =
        (unsigned __int128)field_at(r->bits, 0, 7) << 64 | field_at(r->bits, 7, 64);
    char text[14] = "";
    for (int i = 12; i >= 0; i--, number /= 42)
        text[i] = FREE_TEXT_CHARACTERS[number % 42];
    say(r, "%s", trim_spaces(text));
    r->is_bad |= number > 0;
}

static void read_telemetry(reader *r)
{
    const unsigned high = take(r, 7);
    const unsigned long long low = field_at(r->bits, 7, 64);
    if (high)
        say(r, "%X%016llX", high, low);
    else
        say(r, "%llX", low);
}

static void read_dxpedition(reader *r)
{
    const station done = take_station(r, NULL), next = take_station(r, NULL);
    const station fox = hashed_station(r, take(r, 10), 10);
    say(r, "%s RR73;", done.shown);
    say_stations(r, &next, &fox);
    say(r, "%+03d", 2 * (int)take(r, 5) - 30);
}

static void read_field_day(reader *r, unsigned least_transmitters)
{
    read_stations(r, NULL);
    say(r, "%s", take(r, 1) ? "R" : "");
    const unsigned transmitters = least_transmitters + take(r, 4), class = take(r, 3),
                   section = take(r, 7) - 1;
    r->is_bad |= section >= SECTION_COUNT;
    say(r, "%u%c %s", transmitters, 'A' + class, sections[section % SECTION_COUNT]);
}

bool message_of_77_bits(const bit_string *bits, const call_book *book, message_text *message)
{
    reader r = {bits, book, message};
    const int type = (int)field_at(bits, 74, 3), kind = type == 0 ? (int)field_at(bits, 71, 3) : -1;
    if (type == TYPE_STANDARD || type == TYPE_PORTABLE)
        read_standard(&r, type == TYPE_STANDARD ? "/R" : "/P");
    else if (type == TYPE_ROUNDUP)
        read_roundup(&r);
    else if (type == TYPE_NONSTANDARD)
        read_nonstandard(&r);
    else if (type == TYPE_VHF_CONTEST)
        read_vhf_contest(&r);
    else if (kind == KIND_FREE_TEXT)
        read_free_text(&r);
    else if (kind == KIND_DXPEDITION)
        read_dxpedition(&r);
    else if (kind == KIND_FIELD_DAY || kind == KIND_LARGE_FIELD_DAY)
        read_field_day(&r, kind == KIND_FIELD_DAY ? 1 : 17);
    else if (kind == KIND_TELEMETRY)
        read_telemetry(&r);
    return *message->text && !r.is_bad;
}
