/* The values that the fields of a message can take. */
#ifndef IQF_OPS_MESSAGE_FIELDS_H
#define IQF_OPS_MESSAGE_FIELDS_H

#include "kernels/ops/protocol.h"

/* The last three of FT8's and FT4's 77 bits, and for type 0 the three before them. */
enum { TYPE_STANDARD = 1, TYPE_PORTABLE, TYPE_ROUNDUP, TYPE_NONSTANDARD, TYPE_VHF_CONTEST };
enum { KIND_FREE_TEXT, KIND_DXPEDITION, KIND_FIELD_DAY = 3, KIND_LARGE_FIELD_DAY, KIND_TELEMETRY };

/* A call's 28 bits: DE, QRZ and the forms of CQ; hashes of 22 bits; and standard calls. */
enum {
    CALL_CQ = 2,
    CALL_CQ_LETTERS = CALL_CQ + 1 + 1000,
    CALL_CQ_END = CALL_CQ_LETTERS + 27 * 27 * 27 * 27,
    CALL_TOKENS = 2063592,
    CALL_STANDARD = CALL_TOKENS + (1 << 22),
};

/* The 15 bits after two calls: the squares of the Maidenhead grid, some words, and reports. Most
 * programs send RR73 as the square of that name. */
enum {
    EXCHANGE_RR73_SQUARE = (17 * 18 + 17) * 100 + 73,
    EXCHANGE_WORDS = 18 * 18 * 100,
    EXCHANGE_NOTHING,
    EXCHANGE_73 = EXCHANGE_WORDS + 4,
    EXCHANGE_ZERO_DB = EXCHANGE_WORDS + 35,
    EXCHANGE_LAST = EXCHANGE_ZERO_DB + 70, /* those above 50 dB stand for -50 to -31 */
};

enum {
    SECTION_COUNT = 86,
    STATE_COUNT = 171, /* of which the last 99 are X01 to X99 */
    ROUNDUP_SERIALS = 8000,
    SUBSQUARES = EXCHANGE_WORDS * 24 * 24,
    WSPR_SUFFIXES = 60000, /* below which WSPR's affixes are prefixes */
};

PORTABLE bool is_wspr_power(int dbm)
{
    return dbm >= 0 && dbm <= 60 && (dbm % 10 == 0 || dbm % 10 == 3 || dbm % 10 == 7);
}

#endif
