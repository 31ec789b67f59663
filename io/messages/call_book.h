/* The calls that have been heard lately, by which a message's hashes are turned back into calls. */
#ifndef IQF_CALL_BOOK_H
#define IQF_CALL_BOOK_H

#include "base/status.h"

enum { CALL_SIZE = 16, WSPR_HASH_BITS = 15, BOOK_CALLS = 2048 };

#define CALL_CHARACTERS " 0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ/"

/* FT8's and FT4's of 10, 12 or 22 bits, or WSPR's. */
uint32_t hash_of_call(const char *call, int bits);

/* All zero is an empty one. Times are in any unit. */
typedef struct call_book {
    struct book_entry {
        char call[CALL_SIZE];
        uint32_t hash, wspr_hash;
        int64_t time;
    } entries[BOOK_CALLS];
    int count;
} call_book;

/* If the book is full, the call that was heard longest ago goes. */
void call_book_add(call_book *book, const char *call, int64_t time);

/* Keeps only the calls that were last heard within these times. */
void call_book_keep(call_book *book, int64_t earliest, int64_t latest);

/* NULL unless just one call has this hash. */
const char *call_book_find(const call_book *book, uint32_t hash, int bits);

#endif
