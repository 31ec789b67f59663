/* How unlikely a message is, as minus the binary logarithm of its share of all that is sent. The
 * shares are rough, but over all messages they add up to no more than 1. */
#ifndef IQF_SKIM_MESSAGE_COST_H
#define IQF_SKIM_MESSAGE_COST_H

#include "kernels/common/thread_block.h"
#include "kernels/ops/message_fields.h"

#define NEVER_SENT 1000.0f
#define LEAST_COST 24.0f /* no message costs less than CQ K1A does */

/* Of three runs of a message's bits, which are usually its first call, its second, and the rest.
 * Only their sum has a meaning for WSPR. */
typedef struct field_costs {
    float of[3];
    int ends[2];
} field_costs;

PER_THREAD field_costs spread_evenly(float cost)
{
    const field_costs costs = {{cost * 29 / 77, cost * 28 / 77, cost * 20 / 77}, {29, 57}};
    return costs;
}

/* `first` is 0 for a space, and then has the digits and the letters. So has `second`, but for the
 * space. The suffix's letters count from 1, after a space. */
PER_THREAD float cost_of_call_parts(int first, int second, int a, int b, int c)
{
    const unsigned alone = 1u << ('B' - 'A') | 1 << ('F' - 'A') | 1 << ('G' - 'A') |
                           1 << ('I' - 'A') | 1 << ('K' - 'A') | 1 << ('M' - 'A') |
                           1 << ('N' - 'A') | 1 << ('R' - 'A') | 1 << ('W' - 'A');
    const float prefix = second < 10   ? (first > 10 ? 12.5f : 24)
                         : first == 0  ? (alone >> (second - 10) & 1 ? 4.8f : 14)
                         : first <= 10 ? 12.5f
                                       : 10.2f;
    const float suffix = a == 0 || (b == 0 && c > 0) ? 26 : b == 0 ? 9.5f : c == 0 ? 11 : 14.8f;
    return prefix + 3.32f + suffix;
}

PER_THREAD float cost_of_call(uint32_t code, bool is_first)
{
    if (code == CALL_CQ)
        return is_first ? 1.8f : NEVER_SENT;
    if (code < CALL_TOKENS)
        return !is_first || code >= CALL_CQ_END   ? NEVER_SENT
               : code < CALL_CQ                   ? 11
               : code < CALL_CQ_LETTERS           ? 21
               : code < CALL_CQ_LETTERS + 27 * 27 ? 15.5f
                                                  : 26;
    if (code < CALL_STANDARD)
        return 27;
    const int n = (int)(code - CALL_STANDARD), prefix = n / (10 * 27 * 27 * 27);
    return cost_of_call_parts(prefix / 36, prefix % 36, n / (27 * 27) % 27, n / 27 % 27, n % 27) +
           (is_first ? 0.6f : 0.1f);
}

/* Three quarters of all stations are in 32 of the 324 fields. The first letter counts from the
 * west. */
PER_THREAD float cost_of_square(int east, int north)
{
    const char *busy = "CMCNDMDNELEMENFMFNGGIMINIOJMJNJOJPKMKNKOKPLNLOMOOIOLOMPLPMQFQGRF";
    for (; *busy; busy += 2)
        if (busy[0] - 'A' == east && busy[1] - 'A' == north)
            return 12.1f;
    return 16.9f;
}

PER_THREAD float cost_of_power(int dbm)
{
    return dbm >= 20 && dbm <= 37 ? 2.9f : 6.1f;
}

/* The flag R, and then a locator, a report or a word. */
PER_THREAD float cost_of_exchange(const bit_string *m, bool follows_cq)
{
    const bool has_r = bit_at(m, 58);
    const int code = (int)field_at(m, 59, 15);
    const float square = cost_of_square(code / 1800, code / 100 % 18);
    if (follows_cq && !has_r && code < EXCHANGE_WORDS)
        return 0.1f + square;
    if (follows_cq)
        return !has_r && code == EXCHANGE_NOTHING ? 5 : NEVER_SENT;
    if (code == EXCHANGE_RR73_SQUARE)
        return has_r ? 16 : 3;
    if (code < EXCHANGE_WORDS)
        return square + (has_r ? 6 : 1.6f);
    if (code <= EXCHANGE_73)
        return has_r || code == EXCHANGE_WORDS ? NEVER_SENT : code == EXCHANGE_73 ? 3.3f : 5.5f;
    return code <= EXCHANGE_ZERO_DB + 30 ? 8.5f : code <= EXCHANGE_LAST ? 17 : NEVER_SENT;
}

PER_THREAD float cost_of_station(const bit_string *m, int first)
{
    const uint32_t code = (uint32_t)field_at(m, first, 28);
    return code < CALL_TOKENS ? NEVER_SENT : cost_of_call(code, false);
}

PER_THREAD float cost_of_type_0(const bit_string *m)
{
    const int kind = (int)field_at(m, 71, 3);
    if (kind == KIND_FREE_TEXT) /* 42^13 is 0x44 followed by 16 more digits; zeros are a carrier */
        return field_at(m, 0, 7) > 0x44 || (m->words[0] == 0 && m->words[1] == 0) ? NEVER_SENT : 81;
    if (kind == KIND_TELEMETRY)
        return 84;
    const float calls = cost_of_station(m, 0) + cost_of_station(m, 28);
    if (kind == KIND_DXPEDITION)
        return 7 + calls + 15;
    const int section = (int)field_at(m, 64, 7);
    const bool is_field_day = (kind == KIND_FIELD_DAY || kind == KIND_LARGE_FIELD_DAY) &&
                              field_at(m, 61, 3) < 6 && section > 0 && section <= SECTION_COUNT;
    return is_field_day ? 8 + calls + 14 : NEVER_SENT;
}

PER_THREAD field_costs costs_of_standard(const bit_string *m, int type)
{
    const uint32_t first = (uint32_t)field_at(m, 0, 28);
    const int flags = bit_at(m, 28) + bit_at(m, 57);
    const float form = type == TYPE_STANDARD ? 0.25f + 9 * (float)flags : flags == 1 ? 7 : 12;
    const field_costs costs = {
        {first < CALL_STANDARD && bit_at(m, 28) ? NEVER_SENT : cost_of_call(first, true),
         cost_of_station(m, 29), form + cost_of_exchange(m, first < CALL_TOKENS)},
        {29, 57}};
    return costs;
}

/* The call is flush right, and seldom has all 11 characters. The zeros before it are a field of
 * their own, since any carrier looks like them. */
PER_THREAD field_costs costs_of_nonstandard(const bit_string *m)
{
    uint64_t call = field_at(m, 12, 58);
    int length = 0;
    for (; call % 38 > 0; call /= 38)
        length++;
    if (call > 0 || length < 3 || length > 11)
        return spread_evenly(84);
    const field_costs costs = {{12, 3.2f, (length < 6 ? 13.0f : 10.0f) + 5.21f * (float)length},
                               {12, 70 - (int)ceilf(5.25f * (float)length)}};
    return costs;
}

PER_THREAD float cost_of_other_type(const bit_string *m, int type)
{
    if (type == TYPE_ROUNDUP) {
        const int exchange = (int)field_at(m, 61, 13);
        return 6 + 5 + cost_of_station(m, 1) + cost_of_station(m, 29) +
               (exchange > 0 && exchange < ROUNDUP_SERIALS ? 14
                : exchange > ROUNDUP_SERIALS && exchange <= ROUNDUP_SERIALS + STATE_COUNT
                    ? 7.1f
                    : NEVER_SENT);
    }
    if (type == TYPE_VHF_CONTEST)
        return field_at(m, 49, 25) < SUBSQUARES ? 83 : NEVER_SENT;
    return type == 0 ? cost_of_type_0(m) : NEVER_SENT;
}

PER_THREAD float cost_of_50_bits(const bit_string *m)
{
    const int n = (int)field_at(m, 0, 28), prefix = n / (10 * 27 * 27 * 27);
    const int square = (int)field_at(m, 28, 15), type = (int)field_at(m, 43, 7) - 64;
    if (prefix >= 37 * 36)
        return NEVER_SENT;
    const int letters[] = {n / (27 * 27) % 27, n / 27 % 27, n % 27};
    if (type < 0) { /* the call's place holds a locator, turned round by one character */
        const bool is_locator = prefix / 36 >= 10 && prefix / 36 < 28 && prefix % 36 < 10 &&
                                letters[0] < 24 && letters[1] < 24 && letters[2] < 18;
        return is_locator && is_wspr_power(-type - 1) ? 4 + 24.2f + 15 + 4.3f : NEVER_SENT;
    }
    /* Balloons send telemetry in calls that start with 0, 1 or Q, which are given to no one. */
    const int first = prefix / 36 == 36 ? 0 : prefix / 36 + 1;
    const float call = min_float(cost_of_call_parts(first, prefix % 36, (letters[0] + 1) % 27,
                                                    (letters[1] + 1) % 27, (letters[2] + 1) % 27),
                                 33);
    if (is_wspr_power(type))
        return square < 180 * 180
                   ? 0.3f + call + cost_of_square((179 - square / 180) / 10, square % 180 / 10) +
                         cost_of_power(type)
                   : NEVER_SENT;
    const bool has_affix = is_wspr_power(type - 1) || is_wspr_power(type - 2);
    const int affix = square + (is_wspr_power(type - 1) ? 0 : 32768);
    return !has_affix                                              ? NEVER_SENT
           : affix < 37 * 37 * 37                                  ? 6 + call + 15.7f + 4.3f
           : affix >= WSPR_SUFFIXES && affix < WSPR_SUFFIXES + 126 ? 6 + call + 7 + 4.3f
                                                                   : NEVER_SENT;
}

PER_THREAD_NOINLINE field_costs costs_of_message(const protocol *p, const bit_string *message)
{
    const int type = (int)field_at(message, 74, 3);
    return p->mode == IQF_WSPR ? spread_evenly(cost_of_50_bits(message))
           : type == TYPE_STANDARD || type == TYPE_PORTABLE ? costs_of_standard(message, type)
           : type == TYPE_NONSTANDARD                       ? costs_of_nonstandard(message)
                                      : spread_evenly(cost_of_other_type(message, type));
}

#endif
