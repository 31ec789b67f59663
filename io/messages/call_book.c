#include "io/messages/call_book.h"

#include <string.h>

#include "base/text.h"

enum { LONGEST_HASH = 22, HASHED_CHARACTERS = 11, WSPR_SEED = 146 };

/* Jenkins's lookup3, which for up to 12 bytes is only its last mixing. */
static uint32_t wspr_hash_of(const char *call)
{
    static const int turns[] = {14, 11, 25, 16, 4, 14, 24};
    const size_t length = strnlen(call, 12);
    uint32_t words[3];
    for (int i = 0; i < 3; i++)
        words[i] = 0xDEADBEEF + (uint32_t)length + WSPR_SEED;
    for (size_t i = 0; i < length; i++)
        words[i / 4] += (uint32_t)(unsigned char)call[i] << 8 * (i % 4);
    for (size_t i = 0; i < IQF_COUNT(turns); i++) {
        const uint32_t other = words[(i + 1) % 3];
        words[(i + 2) % 3] =
            (words[(i + 2) % 3] ^ other) - (other << turns[i] | other >> (32 - turns[i]));
    }
    return words[2] % (1 << WSPR_HASH_BITS);
}

uint32_t hash_of_call(const char *call, int bits)
{
    if (bits == WSPR_HASH_BITS)
        return wspr_hash_of(call);
    uint64_t number = 0;
    for (int i = 0; i < HASHED_CHARACTERS; i++) {
        const char *found = *call ? strchr(CALL_CHARACTERS, *call++) : NULL;
        number = 38 * number + (found ? strlen(CALL_CHARACTERS) - strlen(found) : 0);
    }
    return (uint32_t)(UINT64_C(47055833459) * number >> (64 - bits));
}

void call_book_add(call_book *book, const char *call, int64_t time)
{
    int place = 0, oldest = 0;
    for (; place < book->count && strcmp(book->entries[place].call, call) != 0; place++)
        oldest = book->entries[place].time < book->entries[oldest].time ? place : oldest;
    book->count += place == book->count && place < BOOK_CALLS;
    struct book_entry *entry = &book->entries[place < BOOK_CALLS ? place : oldest];
    *entry = (struct book_entry){"", hash_of_call(call, LONGEST_HASH), wspr_hash_of(call), time};
    text_format(entry->call, sizeof entry->call, "%s", call);
}

void call_book_keep(call_book *book, int64_t earliest, int64_t latest)
{
    int kept = 0;
    for (int i = 0; i < book->count; i++)
        if (book->entries[i].time >= earliest && book->entries[i].time <= latest)
            book->entries[kept++] = book->entries[i];
    book->count = kept;
}

const char *call_book_find(const call_book *book, uint32_t hash, int bits)
{
    const char *found = NULL;
    for (const struct book_entry *e = book->entries; e < book->entries + book->count; e++) {
        if (hash != (bits == WSPR_HASH_BITS ? e->wspr_hash : e->hash >> (LONGEST_HASH - bits)))
            continue;
        if (found)
            return NULL;
        found = e->call;
    }
    return found;
}
