/* FT8, FT4 and WSPR as one kind of signal: a linear block code, sent by continuous-phase FSK whose
 * tones are one symbol rate apart, with a known pattern mixed in.
 *
 * Franke, Somerville and Taylor, "The FT4 and FT8 communication protocols", QEX, July 2020. */
#ifndef IQF_OPS_PROTOCOL_H
#define IQF_OPS_PROTOCOL_H

#include <math.h>

#include "kernels/device/portable.h"

typedef enum iqf_mode { IQF_FT8, IQF_FT4, IQF_WSPR, IQF_MODES } iqf_mode;

enum {
    MOST_TONES = 8,
    MOST_SYMBOLS = 162,
    MOST_CELLS = 4 * MOST_SYMBOLS, /* tones times symbols */
    MOST_MESSAGE_BITS = 77,
    MOST_CODE_BITS = 174,
    LDPC_CHECKS = 83,
    CHECK_BITS = 7, /* or one fewer */
    BIT_CHECKS = 3,
};

/* A message or a codeword. Its first bit is the lowest. */
typedef struct bit_string {
    uint64_t words[3];
} bit_string;

PORTABLE int bit_at(const bit_string *s, int i)
{
    return (int)(s->words[i / 64] >> i % 64 & 1);
}

PORTABLE void flip_bit(bit_string *s, int i)
{
    s->words[i / 64] ^= (uint64_t)1 << i % 64;
}

PORTABLE bit_string bits_xor(bit_string a, bit_string b)
{
    const bit_string sum = {
        {a.words[0] ^ b.words[0], a.words[1] ^ b.words[1], a.words[2] ^ b.words[2]}};
    return sum;
}

PORTABLE bool bits_equal(const bit_string *a, const bit_string *b)
{
    return a->words[0] == b->words[0] && a->words[1] == b->words[1] && a->words[2] == b->words[2];
}

/* The 64 bits from `first` on. It chooses among the words, so that they can stay in registers. */
PORTABLE uint64_t word_from(const bit_string *s, int first)
{
    const int word = first / 64, shift = first % 64;
    const uint64_t low = word == 0 ? s->words[0] : word == 1 ? s->words[1] : s->words[2];
    const uint64_t high = word == 0 ? s->words[1] : word == 1 ? s->words[2] : 0;
    return low >> shift | high << 1 << (63 - shift);
}

/* A number of up to 64 bits, whose highest comes first. */
PORTABLE uint64_t field_at(const bit_string *s, int first, int count)
{
    uint64_t x = word_from(s, first);
#ifdef __CUDA_ARCH__
    x = __brevll(x);
#else
    x = __builtin_bswap64(x);
    x = (x & 0x0F0F0F0F0F0F0F0F) << 4 | (x >> 4 & 0x0F0F0F0F0F0F0F0F);
    x = (x & 0x3333333333333333) << 2 | (x >> 2 & 0x3333333333333333);
    x = (x & 0x5555555555555555) << 1 | (x >> 1 & 0x5555555555555555);
#endif
    return x >> (64 - count);
}

PORTABLE void set_field(bit_string *s, int first, int count, uint64_t value)
{
    for (int i = 0; i < count; i++)
        if ((uint64_t)bit_at(s, first + i) != (value >> (count - 1 - i) & 1))
            flip_bit(s, first + i);
}

/* What the host alone needs to know of a mode. */
typedef struct mode_facts {
    const char *name;
    double slot_s, symbol_s;
    double start_s; /* of the first symbol, at a DT of 0 */
    int tones, symbols;
    double stated_tone; /* whose frequency is said to be the signal's */
} mode_facts;

IQF_C_LINKAGE const mode_facts *facts_of_mode(iqf_mode mode);

/* Symbol s sends the tone base[s]. If it is data symbol d, it adds tone_of[v], where v is the
 * `width` bits of the codeword from d * width, with the first of them lowest. */
typedef struct protocol {
    iqf_mode mode;
    int tones, symbols, data_symbols, width;
    int message_bits, code_bits;
    float smoothing; /* the Gaussian pulse's sigma, in symbols; or 0 */
    uint8_t base[MOST_SYMBOLS], tone_of[MOST_TONES];
    int16_t data_number[MOST_SYMBOLS]; /* or -1 */
    uint8_t data_symbol[MOST_SYMBOLS];

    /* The codeword is the sum of the generator's rows for the bits of message + scrambling. Those
     * bits are the parities of the codeword under the readers. */
    bit_string scrambling, generator[MOST_MESSAGE_BITS], readers[MOST_MESSAGE_BITS];
    uint64_t columns[MOST_CODE_BITS][2]; /* of the generator */

    /* The LDPC code's graph, which WSPR lacks. An edge is CHECK_BITS * check + place. */
    int checks;
    int16_t edges[MOST_CODE_BITS][BIT_CHECKS];
} protocol;

IQF_C_LINKAGE void protocol_of_mode(iqf_mode mode, protocol *p);

PORTABLE bit_string encode_message(const protocol *p, const bit_string *message)
{
    bit_string codeword = {{0}};
    for (int i = 0; i < p->message_bits; i++)
        if (bit_at(message, i) != bit_at(&p->scrambling, i))
            codeword = bits_xor(codeword, p->generator[i]);
    return codeword;
}

PORTABLE int value_of_symbol(const protocol *p, const bit_string *codeword, int data_number)
{
    return (int)word_from(codeword, data_number * p->width) & ((1 << p->width) - 1);
}

PORTABLE int tone_of_symbol(const protocol *p, const bit_string *codeword, int symbol)
{
    const int d = p->data_number[symbol];
    return p->base[symbol] + (d < 0 ? 0 : p->tone_of[value_of_symbol(p, codeword, d)]);
}

/* The turns by which the Gaussian pulse moves the phase, for a step of one tone that is `distance`
 * symbols away. */
PORTABLE float pulse_lag(float smoothing, float distance)
{
    if (!(distance < 5 * smoothing))
        return 0;
    const float x = distance / smoothing;
    return smoothing * (0.39894228f * expf(-x * x / 2) - x / 2 * erfcf(0.70710678f * x));
}

#endif
