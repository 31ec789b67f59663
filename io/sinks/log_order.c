#include "io/sinks/log_order.h"

#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "base/text.h"

typedef struct log_line {
    const char *text; /* in the file, so that the address gives the order */
    size_t length, time_length, key_length;
    double rank;
} log_line;

/* Where a cell starts, or the line ends. */
static size_t cell_start(const char *line, int cell)
{
    size_t at = 0;
    for (bool is_quoted = false; cell > 0 && line[at] != '\n'; at++) {
        is_quoted ^= line[at] == '"';
        cell -= line[at] == ',' && !is_quoted;
    }
    return at;
}

static int compare_starts(const char *a, size_t a_length, const char *b, size_t b_length)
{
    const int order = memcmp(a, b, IQF_MIN(a_length, b_length));
    return order ? order : (a_length > b_length) - (a_length < b_length);
}

static int by_key_then_rank(const void *first, const void *second)
{
    const log_line *a = first, *b = second;
    const int order = compare_starts(a->text, a->key_length, b->text, b->key_length);
    return order                ? order
           : a->rank != b->rank ? (a->rank < b->rank ? 1 : -1)
           : a->text > b->text  ? 1
                                : -1;
}

static int by_time(const void *first, const void *second)
{
    const log_line *a = first, *b = second;
    const int order = compare_starts(a->text, a->time_length, b->text, b->time_length);
    return order ? order : a->text > b->text ? 1 : -1;
}

static size_t keep_best(log_line *lines, size_t count)
{
    size_t kept = 0;
    qsort(lines, count, sizeof *lines, by_key_then_rank);
    for (size_t i = 0; i < count; i++)
        if (kept == 0 || compare_starts(lines[i].text, lines[i].key_length, lines[kept - 1].text,
                                        lines[kept - 1].key_length) != 0)
            lines[kept++] = lines[i];
    qsort(lines, kept, sizeof *lines, by_time);
    return kept;
}

iqf_status log_put_in_order(const char *path, size_t header_bytes, int key_cells, int rank_cell)
{
    char *text;
    size_t size, count = 0;
    IQF_TRY(file_read_all(path, SIZE_MAX / 4, &text, &size));
    header_bytes = IQF_MIN(header_bytes, size);
    for (size_t i = header_bytes; i < size; i++)
        count += text[i] == '\n';
    log_line *lines = iqf_calloc(count, sizeof *lines);
    char *ordered = iqf_calloc(size, 1);
    iqf_status status = IQF_FAILED;
    if (lines && ordered) {
        const char *line = text + header_bytes, *end;
        for (size_t i = 0; i < count; line += lines[i++].length) {
            const size_t length =
                (size_t)((const char *)memchr(line, '\n', text + size - line) - line) + 1;
            lines[i] = (log_line){
                line, length, cell_start(line, 1), key_cells ? cell_start(line, key_cells) : length,
                rank_cell < 0 ? 0 : text_to_double(line + cell_start(line, rank_cell), &end)};
        }
        char *out = mempcpy(ordered, text, header_bytes);
        for (size_t i = 0, kept = keep_best(lines, count); i < kept; i++)
            out = mempcpy(out, lines[i].text, lines[i].length);
        status = file_replace(path, ordered, (size_t)(out - ordered));
    }
    free(text);
    free(lines);
    free(ordered);
    return status;
}
