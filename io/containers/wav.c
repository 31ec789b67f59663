/* WAV, RF64 and BW64, with I left and Q right.
 *
 * No library is used, since recorders leave sizes at zero, stale or wrapped past 4 GiB, and
 * libsndfile then stops early without a word. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/bytes.h"
#include "io/containers/container.h"
#include "io/containers/kiwi_clock.h"
#include "io/containers/wav_auxi.h"
#include "io/formats/file_name.h"

enum { TAG_PCM = 1, TAG_FLOAT = 3, TAG_EXTENSIBLE = 0xFFFE };
enum { FIRST_CHUNK = 12, CHUNK_HEAD = 8, ID3V1_BYTES = 128, MAX_TRAILING_CHUNKS = 64 };

#define WRAP_BYTES (INT64_C(1) << 32)

static const char from_header[] = "WAV header";

typedef struct chunk {
    char id[5];
    int64_t body, size;
} chunk;

typedef struct walk {
    sample_file *file;
    int64_t next;
    int64_t long_data_size; /* from ds64; or -1 */
    int data_chunks;        /* so far, counted up to 2 */
} walk;

static bool is(const chunk *c, const char *id)
{
    return strcmp(c->id, id) == 0;
}

/* False where there is no chunk header: too few bytes, or an id that is not text. */
static bool peek_chunk(const sample_file *file, int64_t at, chunk *c)
{
    uint8_t head[CHUNK_HEAD];
    if (at > file->file_bytes - CHUNK_HEAD ||
        sample_file_peek(file, at, head, CHUNK_HEAD) != IQF_OK)
        return false;
    *c = (chunk){.body = at + CHUNK_HEAD, .size = (int64_t)bytes_little(head + 4, 4)};
    for (int i = 0; i < 4; i++) {
        if (head[i] < ' ' || head[i] > '~')
            return false;
        c->id[i] = (char)head[i];
    }
    return true;
}

static bool is_known(const chunk *c)
{
    static const char *const ids[] = {"fmt ", "data", "kiwi", "auxi", "LIST", "JUNK",
                                      "id3 ", "ID3 ", "bext", "cue ", "fact", "PEAK"};
    for (size_t i = 0; i < IQF_COUNT(ids); i++)
        if (is(c, ids[i]))
            return true;
    return false;
}

/* A chunk of odd size is followed by a pad byte, which some writers leave out. */
static int64_t after(const sample_file *file, int64_t body, int64_t size)
{
    chunk unpadded;
    const bool lacks_pad =
        size % 2 && peek_chunk(file, body + size, &unpadded) && is_known(&unpadded);
    return body + size + (size % 2 && !lacks_pad);
}

static bool is_id3_tag(const sample_file *file, int64_t at)
{
    char head[5] = "";
    if (at > file->file_bytes - CHUNK_HEAD || sample_file_peek(file, at, head, 5) != IQF_OK)
        return false;
    return (memcmp(head, "TAG", 3) == 0 && file->file_bytes - at == ID3V1_BYTES) ||
           memcmp(head, "ID3\3\0", 5) == 0 || memcmp(head, "ID3\4\0", 5) == 0;
}

/* Whether what lies from `at` on is something other than samples. */
static bool ends_samples(const sample_file *file, int64_t at)
{
    if (is_id3_tag(file, at))
        return true;
    chunk c;
    for (int i = 0; i < MAX_TRAILING_CHUNKS && peek_chunk(file, at, &c); i++) {
        if (is_known(&c))
            return true;
        at = after(file, c.body, c.size);
    }
    return at == file->file_bytes || at == file->file_bytes + 1;
}

/* The stated size if something else begins there, then the same plus 4 GiB and so on, and else the
 * rest of the file. */
static int64_t true_data_size(const walk *w, const chunk *c)
{
    const int64_t room = w->file->file_bytes - c->body;
    const int64_t stated =
        c->size == UINT32_MAX && w->long_data_size >= 0 ? w->long_data_size : c->size;
    if (w->data_chunks > 0 && stated <= room && room - stated < CHUNK_HEAD)
        return stated; /* one of many, and the next one's header was cut */
    int64_t size = stated;
    while (size <= room && !ends_samples(w->file, after(w->file, c->body, size)))
        size += WRAP_BYTES;
    size = IQF_MIN(size, room);
    if (size != stated)
        iqf_log(IQF_LOG_WARNING,
                "'%s' states %" PRId64 " bytes of samples but holds %" PRId64
                ", which are all read",
                w->file->path, stated, size);
    return size;
}

static bool next_chunk(walk *w, chunk *c)
{
    if (!peek_chunk(w->file, w->next, c))
        return false;
    uint8_t sizes[16];
    if (is(c, "ds64") && sample_file_peek(w->file, c->body, sizes, sizeof sizes) == IQF_OK)
        w->long_data_size = (int64_t)(bytes_little(sizes + 8, 8) & INT64_MAX);
    if (is(c, "data")) {
        c->size = true_data_size(w, c);
        w->data_chunks = IQF_MIN(w->data_chunks + 1, 2);
    }
    c->size = IQF_MIN(c->size, w->file->file_bytes - c->body);
    w->next = after(w->file, c->body, c->size);
    return true;
}

/* Samples are scaled by the width that they are stored in, whatever their valid bits. */
static bool find_scalar(uint64_t tag, int bytes, iqf_scalar *scalar)
{
    static const iqf_scalar integers[] = {IQF_U8, IQF_I16, IQF_I24, IQF_I32};
    const bool is_integer = tag == TAG_PCM && bytes >= 1 && bytes <= 4;
    *scalar = is_integer ? integers[bytes - 1] : bytes == 4 ? IQF_F32 : IQF_F64;
    return is_integer || (tag == TAG_FLOAT && (bytes == 4 || bytes == 8));
}

static iqf_status read_format(sample_file *file, input_info *info, double *rate_hz)
{
    chunk c;
    for (walk w = {file, FIRST_CHUNK, -1}; !next_chunk(&w, &c) || !is(&c, "fmt ");)
        if (!peek_chunk(file, w.next, &c))
            return IQF_REFUSE("it has no fmt chunk to describe its samples");
    uint8_t body[26] = {0};
    if (c.size < 16)
        return IQF_REFUSE("its fmt chunk has %" PRId64 " of the 16 bytes that it needs", c.size);
    IQF_TRY(sample_file_peek(file, c.body, body, (size_t)IQF_MIN(c.size, (int64_t)sizeof body)));
    const uint64_t first_tag = bytes_little(body, 2);
    const uint64_t tag = first_tag == TAG_EXTENSIBLE ? bytes_little(body + 24, 2) : first_tag;
    const int tracks = (int)bytes_little(body + 2, 2), align = (int)bytes_little(body + 12, 2);
    const int bits = (int)bytes_little(body + 14, 2);
    /* Some writers give the alignment of one channel, or none. */
    const int bytes = IQF_MAX((bits + 7) / 8, tracks ? align / tracks : 0);
    iqf_format format = {.is_complex = tracks % 2 == 0};
    if (tracks == 0 || !find_scalar(tag, bytes, &format.scalar))
        return IQF_REFUSE("it holds %d channels of %d bits in encoding %" PRIu64
                          ", but must hold PCM (1) of 8 to 32 bits or floats (3)",
                          tracks, bits, tag);
    *rate_hz = (double)bytes_little(body + 4, 4);
    return sample_file_describe(info, format, (int64_t)tracks * bytes, from_header);
}

static iqf_status read_chunks(sample_file *file, input_info *info, kiwi_clock *clock,
                              wav_auxi *auxi)
{
    walk w = {file, FIRST_CHUNK, -1};
    for (chunk c; next_chunk(&w, &c);) {
        if (is(&c, "data"))
            IQF_TRY(sample_file_take(file, c.body, c.size, info));
        else if (is(&c, "kiwi"))
            IQF_TRY(kiwi_clock_add(clock, file, c.body, c.size));
        else if (is(&c, "auxi"))
            IQF_TRY(wav_auxi_read(auxi, file, c.body, c.size));
    }
    return w.data_chunks ? IQF_OK : IQF_REFUSE("it has no data chunk");
}

iqf_status wav_read(sample_file *file, input_info *info)
{
    double rate_hz;
    IQF_TRY(read_format(file, info, &rate_hz));
    input_info named = input_info_unknown();
    file_name_learn(file->path, false, &named);

    kiwi_clock clock = {0};
    wav_auxi auxi = {0};
    iqf_status status = read_chunks(file, info, &clock, &auxi);
    if (status == IQF_OK)
        status = kiwi_clock_learn(&clock, rate_hz, named.utc_ns, info);
    kiwi_clock_free(&clock);
    wav_auxi_learn(&auxi, &named, info);
    input_learn_rate(info, rate_hz, from_header);
    return status;
}
