/* The 50 bits of WSPR: a call, then a square or an affix or a hash, and then a power that also says
 * which of those it was. */
#include <string.h>

#include "base/text.h"
#include "io/messages/message.h"

static bool read_square(int code, message_text *m)
{
    const int east = 179 - code / 180, north = code % 180;
    text_format(m->locator, sizeof m->locator, "%c%c%d%d", 'A' + east / 10, 'A' + north / 10,
                east % 10, north % 10);
    return east >= 0;
}

static bool read_affix(const char *base, int code, message_text *m)
{
    static const char *const alphabets[] = {DIGITS LETTERS " ", DIGITS LETTERS " ",
                                            DIGITS LETTERS " ", NULL};
    const int suffix = code - WSPR_SUFFIXES;
    char prefix[4];
    if (suffix >= 36)
        text_format(m->call, CALL_SIZE, "%s/%d", base, suffix - 26);
    else if (suffix >= 0)
        text_format(m->call, CALL_SIZE, "%s/%c", base, alphabets[0][suffix]);
    else if (spell_number(code, alphabets, prefix) && *trim_spaces(prefix))
        text_format(m->call, CALL_SIZE, "%s/%s", prefix, base);
    return *m->call && suffix < 126;
}

/* The call's place holds a locator of six characters, with its first one last. */
static bool read_hashed(const char *turned, int hash, const call_book *book, message_text *m)
{
    const char *call = call_book_find(book, hash, WSPR_HASH_BITS);
    text_format(m->locator, sizeof m->locator, "%c%.5s", turned[5], turned);
    text_format(m->call, CALL_SIZE, "%s", call ? call : "");
    text_format(m->text, sizeof m->text, "<%s> %s %g", call ? call : "...", m->locator,
                m->power_dbm);
    return !strchr(turned, ' ') && strspn(m->locator, LETTERS) == 2 &&
           strspn(m->locator + 2, DIGITS) == 2;
}

bool message_of_50_bits(const bit_string *bits, const call_book *book, message_text *m)
{
    const int code = (int)field_at(bits, 28, 15), type = (int)field_at(bits, 43, 7) - 64;
    const int added = is_wspr_power(type) ? 0 : is_wspr_power(type - 1) ? 1 : 2;
    char base[8];
    m->power_dbm = type < 0 ? -type - 1 : type - added;
    if (!spell_number(field_at(bits, 0, 28), wspr_call_alphabets, base) ||
        !is_wspr_power((int)m->power_dbm))
        return false;
    if (type < 0)
        return read_hashed(base, code, book, m);
    trim_spaces(base);
    if (added == 0)
        text_format(m->call, CALL_SIZE, "%s", base);
    if (!(added ? read_affix(base, code + ((added - 1) << 15), m) : read_square(code, m)))
        return false;
    text_format(m->text, sizeof m->text, "%s%s%s %g", m->call, added ? "" : " ", m->locator,
                m->power_dbm);
    text_format(m->spelled[0], CALL_SIZE, "%s", m->call);
    return !strchr(m->call, ' ');
}
