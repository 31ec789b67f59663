/* The header is a magic number, a version, the index of the first sample and a count of tags, all
 * in the host's byte order. A tag is its index and three serialised PMT values, which are
 * big-endian: key, value and origin. Nothing gives their length, so every one must be walked. */
#include "io/formats/gr_tags.h"

#include "base/bytes.h"
#include "base/utc.h"

enum { INDEX_AT = 3, COUNT_AT = 11, HEADER_BYTES = 19, LARGEST_TAG = 96 };
enum {
    PMT_TRUE,
    PMT_FALSE,
    PMT_SYMBOL,
    PMT_I32,
    PMT_DOUBLE,
    PMT_COMPLEX,
    PMT_NULL,
    PMT_PAIR,
    PMT_VECTOR,
    PMT_DICT,
    PMT_UNIFORM,
    PMT_U64,
    PMT_TUPLE,
    PMT_I64
};

static const uint8_t magic[INDEX_AT] = {0xF0, 0x5F, 1};

typedef struct cursor {
    const uint8_t *at, *end; /* `at` is NULL once something was cut short or unknown */
} cursor;

static const uint8_t *take(cursor *c, uint64_t bytes)
{
    const uint8_t *start = c->at && bytes <= (uint64_t)(c->end - c->at) ? c->at : NULL;
    c->at = start ? start + bytes : NULL;
    return start;
}

static uint64_t take_number(cursor *c, int bytes)
{
    const uint8_t *start = take(c, bytes);
    return start ? bytes_unsigned(start, bytes, true) : 0;
}

static void skip_uniform_vector(cursor *c)
{
    static const uint8_t item_bytes[] = {1, 1, 2, 2, 4, 4, 8, 8, 4, 8, 8, 16};
    const uint64_t type = take_number(c, 1), count = take_number(c, 4), padding = take_number(c, 1);
    take(c, type < sizeof item_bytes ? padding + count * item_bytes[type] : UINT64_MAX);
}

/* Nesting needs no stack: it is enough to count the values that are still to come. */
static void skip_values(cursor *c, uint64_t count)
{
    for (; count > 0 && c->at; count--) {
        const uint64_t type = take_number(c, 1);
        if (type == PMT_SYMBOL)
            take(c, take_number(c, 2));
        else if (type == PMT_UNIFORM)
            skip_uniform_vector(c);
        else if (type == PMT_PAIR || type == PMT_DICT)
            count += 2;
        else if (type == PMT_VECTOR || type == PMT_TUPLE)
            count += take_number(c, 4);
        else if (type == PMT_I32 || type == PMT_COMPLEX)
            take(c, type == PMT_I32 ? 4 : 16);
        else if (type == PMT_DOUBLE || type == PMT_U64 || type == PMT_I64)
            take(c, 8);
        else if (type != PMT_TRUE && type != PMT_FALSE && type != PMT_NULL)
            c->at = NULL;
    }
}

/* NaN for anything but a number. The value has been walked, so it is whole. */
static double number_at(const uint8_t *value)
{
    if (value[0] == PMT_DOUBLE)
        return bytes_real(value + 1, 8, true);
    if (value[0] == PMT_I32)
        return (int32_t)bytes_unsigned(value + 1, 4, true);
    return value[0] == PMT_U64 || value[0] == PMT_I64
               ? (double)(int64_t)bytes_unsigned(value + 1, 8, true)
               : NAN;
}

/* A tuple of whole seconds and their fraction. */
static int64_t time_at(const uint8_t *value, const uint8_t *end)
{
    if (value[0] != PMT_TUPLE || bytes_unsigned(value + 1, 4, true) != 2)
        return IQF_UTC_UNKNOWN;
    cursor fraction = {value + 5, end};
    skip_values(&fraction, 1);
    return fraction.at ? utc_after(utc_after(0, number_at(value + 5), 1), number_at(fraction.at), 1)
                       : IQF_UTC_UNKNOWN;
}

static gr_tag_kind kind_of(const uint8_t *key, const uint8_t *end)
{
    static const char *const names[] = {[GR_RATE] = "rx_rate",
                                        [GR_FREQ] = "rx_freq",
                                        [GR_TIME] = "rx_time",
                                        [GR_CORRECTED] = "clock_corrected"};
    for (gr_tag_kind kind = GR_RATE; kind <= GR_CORRECTED; kind++)
        if (key[0] == PMT_SYMBOL && (size_t)(end - key) == 3 + strlen(names[kind]) &&
            memcmp(key + 3, names[kind], strlen(names[kind])) == 0)
            return kind;
    return GR_OTHER;
}

static void take_tag(cursor *c, gr_header *header)
{
    const uint8_t *index = take(c, 8), *key = c->at;
    skip_values(c, 1);
    const uint8_t *value = c->at;
    skip_values(c, 2);
    if (!c->at || !index || !key || !value)
        return;
    const gr_tag tag = {kind_of(key, value), bytes_little(index, 8), number_at(value),
                        time_at(value, c->at)};
    if (tag.kind != GR_OTHER && header->tag_count < GR_MAX_KEPT_TAGS)
        header->tags[header->tag_count++] = tag;
}

/* No message has four billion tags, and samples hardly ever start with these seven bytes. */
bool gr_has_header(const void *message, size_t size)
{
    return size >= HEADER_BYTES && memcmp(message, magic, sizeof magic) == 0 &&
           bytes_little((const char *)message + COUNT_AT + 4, 4) == 0;
}

iqf_status gr_parse_header(const void *message, size_t size, gr_header *header)
{
    const uint8_t *bytes = message;
    if (!gr_has_header(message, size))
        return IQF_REFUSE("tags is on, but a message has no whole tag header; the sender must pass "
                          "tags too");
    header->index = bytes_little(bytes + INDEX_AT, 8);
    header->tag_count = 0;
    cursor c = {bytes + HEADER_BYTES, bytes + size};
    for (uint64_t left = bytes_little(bytes + COUNT_AT, 8); left > 0 && c.at; left--)
        take_tag(&c, header);
    if (!c.at)
        return IQF_REFUSE("tags is on, but a message's tags are cut short or of an unknown type");
    header->size = (size_t)(c.at - bytes);
    return IQF_OK;
}

void gr_start_header(gr_writer *w, uint64_t index)
{
    w->size = HEADER_BYTES;
    w->index = index;
    w->tag_count = 0;
    memcpy(w->bytes, magic, sizeof magic);
    memcpy(w->bytes + INDEX_AT, &index, sizeof index);
    memset(w->bytes + COUNT_AT, 0, sizeof w->tag_count);
}

static void put(gr_writer *w, int type, uint64_t value, int bytes)
{
    w->bytes[w->size++] = (uint8_t)type;
    for (int i = bytes - 1; i >= 0; i--)
        w->bytes[w->size++] = (uint8_t)(value >> 8 * i);
}

static void put_double(gr_writer *w, double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    put(w, PMT_DOUBLE, bits, 8);
}

static bool start_tag(gr_writer *w, const char *key)
{
    const size_t length = strlen(key);
    if (w->size + length + LARGEST_TAG > sizeof w->bytes)
        return false;
    w->tag_count++;
    memcpy(w->bytes + COUNT_AT, &w->tag_count, sizeof w->tag_count);
    memcpy(w->bytes + w->size, &w->index, sizeof w->index);
    w->size += sizeof w->index;
    put(w, PMT_SYMBOL, length, 2);
    for (size_t i = 0; i < length; i++)
        put(w, key[i], 0, 0);
    return true;
}

void gr_add_number(gr_writer *w, const char *key, double value)
{
    if (isnan(value) || !start_tag(w, key))
        return;
    put_double(w, value);
    put(w, PMT_FALSE, 0, 0);
}

void gr_add_time(gr_writer *w, const char *key, int64_t utc_ns)
{
    if (utc_ns < 0 || !start_tag(w, key))
        return;
    put(w, PMT_TUPLE, 2, 4);
    put(w, PMT_U64, (uint64_t)(utc_ns / 1000000000), 8);
    put_double(w, 1e-9 * (double)(utc_ns % 1000000000));
    put(w, PMT_FALSE, 0, 0);
}

void gr_add_span(gr_writer *w, const char *key, uint64_t first, uint64_t count)
{
    if (!start_tag(w, key))
        return;
    put(w, PMT_TUPLE, 2, 4);
    put(w, PMT_U64, first, 8);
    put(w, PMT_U64, count, 8);
    put(w, PMT_FALSE, 0, 0);
}
