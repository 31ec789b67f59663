/* Prior knowledge. A station that was heard in the last few slots is likely to send again at the
 * same frequency and DT. Only decodes that had no such help are remembered, so that the slots of a
 * batch need not wait for each other, and an error cannot keep itself alive. */
#ifndef IQF_SKIM_RECALL_H
#define IQF_SKIM_RECALL_H

#include "kernels/ops/message_fields.h"
#include "kernels/skim/slot.h"

typedef struct heard_slot {
    int64_t number;
    int count;
    heard_station stations[MOST_SPOTS];
} heard_slot;

/* Some of a message's bits. */
typedef struct guess {
    bit_string bits, known;
    bool is_assisted;
} guess;

PER_THREAD void know_field(guess *g, int first, int count, uint64_t value)
{
    set_field(&g->bits, first, count, value);
    set_field(&g->known, first, count, UINT64_MAX);
}

PER_THREAD guess guess_of_cq(void)
{
    guess g = {{{0}}};
    know_field(&g, 0, 29, CALL_CQ << 1);
    know_field(&g, 57, 2, 0);
    know_field(&g, 74, 3, TYPE_STANDARD);
    return g;
}

PER_THREAD bool has_two_calls(const protocol *p, const bit_string *message)
{
    return p->mode != IQF_WSPR && field_at(message, 74, 3) - TYPE_STANDARD < 2;
}

/* Guess 0 is the same message, 1 the same two calls, and 2 the same sender. */
PER_THREAD guess guess_from(const protocol *p, const bit_string *message, int number)
{
    guess g = {*message, {{0}}, true};
    for (int bit = 0; bit < p->message_bits; bit++)
        if (number == 0 || bit >= 74 || (bit < 58 && (number == 1 || bit >= 29)))
            flip_bit(&g.known, bit);
    return g;
}

PER_THREAD bool is_near_station(const skim_task *t, const heard_station *h, placement place)
{
    const float symbol_s = t->geometry->symbol_s;
    return fabsf(h->place.frequency - place.frequency) < max_float(3 * symbol_s, 0.75f) &&
           fabsf(h->place.start - place.start) < max_float(0.2f / symbol_s, 1);
}

PER_THREAD bool is_near_any_station(const skim_task *t, placement place)
{
    for (int i = 0; i < t->slot->station_count; i++)
        if (is_near_station(t, &t->slot->stations[i], place))
            return true;
    return false;
}

PER_BLOCK void remember_spots(const skim_slot *slot, heard_slot *memory)
{
    BLOCK_FOR (i, slot->spot_count) {
        const heard_station h = {slot->spots[i].found.message, slot->spots[i].found.place};
        memory->stations[i] = h;
    }
    ONE_THREAD () {
        memory->number = slot->number;
        memory->count = slot->spot_count;
    }
}

PER_THREAD bool have_same_sender(const protocol *p, const bit_string *a, const bit_string *b)
{
    if (!has_two_calls(p, a) || !has_two_calls(p, b))
        return bits_equal(a, b);
    return (a->words[0] ^ b->words[0]) << (64 - 57) >> (64 - 28) == 0;
}

/* Lists the stations of one earlier slot that have not been decoded or listed yet. */
PER_BLOCK void recall_stations(const skim_task *t, const heard_slot *memory)
{
    skim_slot *slot = t->slot;
    for (const heard_station *h = memory->stations; h < memory->stations + memory->count; h++) {
        int same = 0;
        BLOCK_FOR (i, slot->spot_count + slot->station_count)
            same += have_same_sender(t->protocol, &h->message,
                                     i < slot->spot_count
                                         ? &slot->spots[i].found.message
                                         : &slot->stations[i - slot->spot_count].message);
        if (block_count(same) == 0 && slot->station_count < MOST_STATIONS)
            ONE_THREAD ()
                slot->stations[slot->station_count++] = *h;
    }
}

#endif
