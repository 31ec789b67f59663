/* A channel of Digital RF: a folder of HDF5 files, whose subchannels are the input's channels. */
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "io/digital_rf/drf_survey.h"
#include "io/source.h"

typedef struct drf_state {
    text_list paths;
    drf_blocks blocks;
    size_t block;  /* the one that holds the next sample */
    int64_t taken; /* of that block */

    drf_file file;
    size_t file_number;
    bool is_entered;  /* the block's file is open, and `parts` is of that block */
    drf_blocks parts; /* the block without its fill values */
    size_t part;      /* the first that ends after the next sample */
    int64_t row_bytes;
} drf_state;

static bool drf_claims(const char *input)
{
    struct stat about;
    return stat(input, &about) == 0 &&
           (S_ISDIR(about.st_mode) || text_ends_with(input, DRF_PROPERTIES));
}

static iqf_status drf_open(void *state, const char *input, int threads, input_info *info)
{
    drf_state *s = state;
    IQF_TRY(drf_survey(input, info, &s->blocks));
    s->row_bytes = (int64_t)iqf_format_bytes(info->format) * info->channels;
    for (size_t i = 0; i < info->files.count; i++)
        IQF_TRY(text_list_add(&s->paths, info->files.items[i]));
    return IQF_OK;
}

static iqf_status drf_seek(void *state, int64_t index)
{
    drf_state *s = state;
    while (s->block < s->blocks.count && index >= s->blocks.items[s->block].count)
        index -= s->blocks.items[s->block++].count;
    s->taken = index;
    return IQF_OK;
}

static iqf_status enter(drf_state *s, const drf_block *block)
{
    const char *path = s->paths.items[block->file];
    if (!s->file.file || s->file_number != block->file) {
        drf_file_close(&s->file);
        s->file_number = block->file;
        IQF_TRY(drf_file_open(&s->file, path));
    }
    if (s->file.row_bytes != s->row_bytes || s->file.rows < block->row + block->count)
        return IQF_FAIL("it changed during the run");
    s->parts.count = s->part = 0;
    IQF_TRY(block->is_searched ? drf_blocks_add(&s->parts, *block)
                               : drf_file_without_fill(&s->file, *block, &s->parts));
    int64_t missing = block->count;
    for (size_t i = 0; i < s->parts.count; i++)
        missing -= s->parts.items[i].count;
    if (missing > 0)
        iqf_log(IQF_LOG_WARNING, "'%s' lacks %lld of its samples, which are taken as zeros", path,
                (long long)missing);
    s->is_entered = true;
    return IQF_OK;
}

/* An unsigned integer's zero is its middle code. */
static void write_zeros(iqf_scalar scalar, char *out, int64_t size)
{
    const int64_t bytes = (int64_t)iqf_scalar_bytes(scalar);
    memset(out, 0, (size_t)size);
    if (scalar == IQF_U8 || scalar == IQF_U16 || scalar == IQF_U32)
        for (int64_t top = bytes - 1; top < size; top += bytes)
            out[top] = (char)0x80;
}

/* Reads from one part, or from the fill before it. */
static iqf_status read_some(drf_state *s, const drf_block *block, char *out, int64_t *count)
{
    if (!s->is_entered)
        IQF_TRY(enter(s, block));
    const int64_t row = block->row + s->taken;
    drf_block next = {.row = block->row + block->count};
    for (; s->part < s->parts.count; s->part++) {
        if (s->parts.items[s->part].row + s->parts.items[s->part].count > row) {
            next = s->parts.items[s->part];
            break;
        }
    }
    *count = IQF_MIN(*count, next.row + (row < next.row ? 0 : next.count) - row);
    if (row >= next.row)
        return drf_file_read(&s->file, row, *count, out);
    write_zeros(s->file.format.scalar, out, *count * s->row_bytes);
    return IQF_OK;
}

static iqf_status drf_read(void *state, void *samples, int64_t max, int64_t *count, bool *ended)
{
    drf_state *s = state;
    *ended = false;
    for (*count = 0; *count < max && s->block < s->blocks.count;) {
        const drf_block *block = &s->blocks.items[s->block];
        int64_t run = max - *count;
        IQF_TRY(iqf_within(read_some(s, block, (char *)samples + *count * s->row_bytes, &run),
                           "cannot read '%s'", s->paths.items[block->file]));
        *count += run;
        s->taken += run;
        if (s->taken == block->count) {
            s->block++;
            s->taken = 0;
            s->is_entered = false;
        }
    }
    *ended = s->block == s->blocks.count;
    return IQF_OK;
}

static void drf_close(void *state)
{
    drf_state *s = state;
    drf_file_close(&s->file);
    free(s->parts.items);
    free(s->blocks.items);
    text_list_free(&s->paths);
}

const source_type digital_rf_source = {
    .name = "digital-rf",
    .state_size = sizeof(drf_state),
    .claims = drf_claims,
    .open = drf_open,
    .seek = drf_seek,
    .read = drf_read,
    .close = drf_close,
};
