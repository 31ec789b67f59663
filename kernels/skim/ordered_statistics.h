/* List decoding by ordered statistics (Fossorier and Lin, 1995). The most reliable bits that fix a
 * codeword are taken as they were received, and then with every likely pattern of up to four
 * errors. The CRC is part of the code here, so every codeword on the list passes it. */
#ifndef IQF_SKIM_ORDERED_STATISTICS_H
#define IQF_SKIM_ORDERED_STATISTICS_H

#include "kernels/common/reductions.h"
#include "kernels/ops/protocol.h"

enum {
    WITNESS_BITS = 64,
    NO_ROW = 127,
    RANK_OF_AN_ERROR = 25, /* what one more error counts for, in a pattern's sum of ranks */
};

#define KNOWN_BIT 12.0f /* a log-likelihood ratio that no pattern goes against */

/* Of the generator, with a bit for each row. */
typedef struct code_column {
    uint64_t low, high;
} code_column;

/* Row r flips the basis's bit r and no other of it. Row 0 is that of the least reliable. The
 * witnesses are the most reliable bits outside the basis. */
typedef struct ordered_basis {
    code_column columns[MOST_CODE_BITS];
    uint8_t by_reliability[MOST_CODE_BITS], pivots[MOST_MESSAGE_BITS], basis[MOST_MESSAGE_BITS];
    uint8_t witnesses[WITNESS_BITS];
    bit_string rows[MOST_MESSAGE_BITS], first;
    uint64_t witness_flips[MOST_MESSAGE_BITS], first_conflicts;
    int free_rows, most_conflicts;
} ordered_basis;

PER_THREAD int count_bits(uint64_t x)
{
#ifdef __CUDACC__
    return __popcll(x);
#else
    return __builtin_popcountll(x);
#endif
}

PER_THREAD uint64_t column_bit(code_column column, int row)
{
    return (row < 64 ? column.low : column.high) >> row % 64 & 1;
}

/* Gauss-Jordan elimination, by columns in the order of their reliability. */
PER_BLOCK void eliminate(const protocol *p, ordered_basis *b)
{
    code_column used = {0, 0};
    int witnesses = 0;
    for (int i = 0, row = p->message_bits; row > 0 || witnesses < WITNESS_BITS; i++) {
        code_column own = b->columns[i];
        const code_column fresh = {own.low & ~used.low, own.high & ~used.high};
        if (!(fresh.low | fresh.high)) {
            if (witnesses < WITNESS_BITS && THREAD_RANK == 0)
                b->witnesses[witnesses] = (uint8_t)i;
            witnesses += witnesses < WITNESS_BITS;
            continue;
        }
        const code_column pivot = {fresh.low & -fresh.low,
                                   fresh.low ? 0 : fresh.high & -fresh.high};
        used.low |= pivot.low;
        used.high |= pivot.high;
        own.low ^= pivot.low;
        own.high ^= pivot.high;
        row--;
        if (THREAD_RANK == 0) {
            b->basis[row] = (uint8_t)i;
            b->pivots[row] =
                (uint8_t)(pivot.low ? count_bits(pivot.low - 1) : 64 + count_bits(pivot.high - 1));
        }
        BLOCK_FOR (later, p->code_bits - i) {
            code_column *column = &b->columns[i + later];
            const uint64_t mask =
                (column->low & pivot.low) | (column->high & pivot.high) ? UINT64_MAX : 0;
            column->low ^= own.low & mask;
            column->high ^= own.high & mask;
        }
    }
}

/* `llrs` are positive for a 1. A codeword is judged only if few enough witnesses speak against it.
 */
PER_BLOCK void find_basis(const protocol *p, const float *llrs, int most_conflicts,
                          ordered_basis *b)
{
    BLOCK_FOR (bit, p->code_bits) {
        int rank = 0;
        for (int other = 0; other < p->code_bits; other++)
            rank += (fabsf(llrs[other]) > fabsf(llrs[bit])) |
                    ((fabsf(llrs[other]) == fabsf(llrs[bit])) & (other < bit));
        b->by_reliability[rank] = (uint8_t)bit;
        const code_column column = {p->columns[bit][0], p->columns[bit][1]};
        b->columns[rank] = column;
    }
    eliminate(p, b);
    BLOCK_FOR (r, p->message_bits) {
        uint64_t words[3] = {0}, flips = 0;
        for (int i = 0; i < p->code_bits; i++) {
            const int bit = b->by_reliability[i];
            const uint64_t one = column_bit(b->columns[i], b->pivots[r]) << bit % 64;
            for (int w = 0; w < 3; w++)
                words[w] |= bit / 64 == w ? one : 0;
        }
        for (int i = 0; i < WITNESS_BITS; i++)
            flips |= column_bit(b->columns[b->witnesses[i]], b->pivots[r]) << i;
        const bit_string row = {{words[0], words[1], words[2]}};
        b->rows[r] = row;
        b->witness_flips[r] = flips;
    }
    ONE_THREAD () {
        bit_string first = {{0}};
        uint64_t conflicts = 0;
        b->free_rows = 0;
        for (int r = 0; r < p->message_bits; r++) {
            const float llr = llrs[b->by_reliability[b->basis[r]]];
            b->free_rows += fabsf(llr) < KNOWN_BIT;
            if (llr > 0) {
                first = bits_xor(first, b->rows[r]);
                conflicts ^= b->witness_flips[r];
            }
        }
        for (int i = 0; i < WITNESS_BITS; i++)
            conflicts ^= (uint64_t)(llrs[b->by_reliability[b->witnesses[i]]] > 0) << i;
        b->first = first;
        b->first_conflicts = conflicts;
        b->most_conflicts = most_conflicts;
    }
}

/* A pattern names four rows, in seven bits each. */
PER_THREAD bit_string codeword_of_pattern(const ordered_basis *b, int pattern)
{
    bit_string codeword = b->first;
    for (int shift = 0; shift < 28; shift += 7)
        if ((pattern >> shift & NO_ROW) != NO_ROW)
            codeword = bits_xor(codeword, b->rows[pattern >> shift & NO_ROW]);
    return codeword;
}

/* What the list is judged by. */
typedef struct list_judge list_judge;
PER_THREAD_NOINLINE float judge_codeword(const list_judge *judge, bit_string codeword);

PER_THREAD_NOINLINE highest judge_patterns(const ordered_basis *b, const list_judge *judge,
                                           const int *patterns, int count, highest best)
{
    for (const int *pattern = patterns; pattern < patterns + count; pattern++)
        best = higher(best,
                      argmax_of(judge_codeword(judge, codeword_of_pattern(b, *pattern)), *pattern));
    return best;
}

/* Patterns of three and four errors are tried while their ranks add up to less than `depth`. Each
 * thread saves up the few that the witnesses let through, so that a warp judges them together. */
PER_BLOCK highest best_of_list(const ordered_basis *b, int depth, const list_judge *judge)
{
    enum { ROOM = 192 };
    const int rows = b->free_rows, most_conflicts = b->most_conflicts, none = (1 << 28) - 1;
    const uint64_t *flips = b->witness_flips;
    highest best = argmax_of(-INFINITY, none);
    int patterns[ROOM], count = 0;
    BLOCK_FOR (i, rows + 1)
        if (count_bits(b->first_conflicts ^ (i < rows ? flips[i] : 0)) <= most_conflicts)
            patterns[count++] = i < rows ? (none & ~NO_ROW) | i : none;
    BLOCK_FOR_2D (j, rows, i, rows) {
        if (j >= i)
            continue;
        const uint64_t two = b->first_conflicts ^ flips[i] ^ flips[j];
        const int pair = i | j << 7;
        if (count_bits(two) <= most_conflicts)
            patterns[count++] = pair | NO_ROW << 14 | NO_ROW << 21;
        for (int k = 0;; k++) {
            if (count >= ROOM - MOST_MESSAGE_BITS) {
                best = judge_patterns(b, judge, patterns, count, best);
                count = 0;
            }
            if (k >= IQF_MIN(j, depth - i - j))
                break;
            const uint64_t three = two ^ flips[k];
            if (count_bits(three) <= most_conflicts)
                patterns[count++] = pair | k << 14 | NO_ROW << 21;
            for (int l = 0; l < IQF_MIN(k, depth - RANK_OF_AN_ERROR - i - j - k); l++)
                if (count_bits(three ^ flips[l]) <= most_conflicts)
                    patterns[count++] = pair | k << 14 | l << 21;
        }
    }
    return block_argmax(judge_patterns(b, judge, patterns, count, best));
}

#endif
