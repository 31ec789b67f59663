#include "io/sinks/logs/log_order.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/utc.h"
#include "io/sinks/whole_file.h"

/* A restart changes only the last rows. Rewriting just those spares a radio the wait for the disk
 * that replacing the file would take. */
enum { MOST_BYTES_IN_PLACE = 16 << 10 };

typedef struct log_line {
    const char *text; /* in the file, so that the address gives the order */
    size_t length, time_length, key_length, series_length;
    double rank;
    ptrdiff_t precedence; /* the lowest wins a tie */
    bool is_new, is_covered;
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

static int by_key(const log_line *a, const log_line *b)
{
    return compare_starts(a->text, a->key_length, b->text, b->key_length);
}

static int by_key_then_rank(const void *first, const void *second)
{
    const log_line *a = first, *b = second;
    const int order = by_key(a, b);
    return order                           ? order
           : a->rank != b->rank            ? (a->rank < b->rank ? 1 : -1)
           : a->precedence > b->precedence ? 1
                                           : -1;
}

static int by_time(const void *first, const void *second)
{
    const log_line *a = first, *b = second;
    const int order = compare_starts(a->text, a->time_length, b->text, b->time_length);
    return order ? order : a->text > b->text ? 1 : -1;
}

static int by_series(const void *first, const void *second)
{
    const log_line *a = first, *b = second;
    return compare_starts(a->text + a->time_length, a->series_length, b->text + b->time_length,
                          b->series_length);
}

static int against_span(const void *utc_ns, const void *item)
{
    const time_span *span = item;
    return (*(const int64_t *)utc_ns >= span->to_ns) - (*(const int64_t *)utc_ns < span->from_ns);
}

static bool lies_in(const log_line *line, const log_addition *added)
{
    char time[UTC_TEXT_SIZE];
    int64_t utc_ns;
    text_format(time, sizeof time, "%.*s", (int)strcspn(line->text, ",\n"), line->text);
    return added->covered_count > 0 && utc_parse(time, &utc_ns) &&
           bsearch(&utc_ns, added->covered, added->covered_count, sizeof *added->covered,
                   against_span);
}

/* The earlier lines come first. Gives the number that are left. */
static size_t mark_covered(log_line *lines, size_t count, const log_rules *rules,
                           const log_addition *added)
{
    size_t earlier = 0, kept = 0;
    while (earlier < count && !lines[earlier].is_new)
        earlier++;
    const bool has_series = rules->series_cells > 0;
    if (has_series)
        qsort(lines + earlier, count - earlier, sizeof *lines, by_series);
    for (log_line *line = lines; line < lines + earlier; line++)
        line->is_covered =
            lies_in(line, added) && (!has_series || bsearch(line, lines + earlier, count - earlier,
                                                            sizeof *lines, by_series));
    for (size_t i = 0; i < count; i++)
        if (!(rules->overwrite && lines[i].is_covered))
            lines[kept++] = lines[i];
    return kept;
}

static size_t keep_best(log_line *lines, size_t count, log_conflicts *found)
{
    size_t kept = 0;
    qsort(lines, count, sizeof *lines, by_key_then_rank);
    for (size_t i = 0; i < count;) {
        const log_line best = lines[i];
        bool is_repeated = false, is_tied = false;
        for (; i < count && by_key(&lines[i], &best) == 0; i++) {
            const log_line *l = &lines[i];
            is_repeated |=
                l->is_new && compare_starts(l->text, l->length, best.text, best.length) == 0;
            is_tied |= l->is_new && l->rank == best.rank && l->rank > 0;
        }
        found->covered += !is_repeated && best.is_covered;
        found->tied += !is_repeated && !best.is_covered && is_tied;
        lines[kept++] = best;
    }
    qsort(lines, kept, sizeof *lines, by_time);
    return kept;
}

typedef struct bytes {
    char *data;
    size_t size;
} bytes;

static iqf_status fill_with(void *user, output_file *file)
{
    output_write(file, ((bytes *)user)->data, ((bytes *)user)->size);
    return IQF_OK;
}

/* `now` has zeros up to the old size. Should they stay, they read as a line that was cut off. */
static iqf_status store(const char *path, bytes old, bytes now)
{
    size_t same = 0;
    while (same < now.size && old.data[same] == now.data[same])
        same++;
    const size_t rest = old.size - same;
    if (rest == 0)
        return IQF_OK;
    if (rest > MOST_BYTES_IN_PLACE)
        return whole_file_replace(path, fill_with, &now);
    const int fd = open(path, O_WRONLY | O_CLOEXEC);
    const bool is_done = fd >= 0 &&
                         pwrite(fd, now.data + same, rest, (off_t)same) == (ssize_t)rest &&
                         ftruncate(fd, (off_t)now.size) == 0;
    const iqf_status status = is_done ? output_sync_soon(fd, path, 0)
                                      : IQF_FAIL("cannot write '%s': %s", path, strerror(errno));
    if (fd >= 0)
        close(fd);
    return status;
}

static log_line read_line(bytes file, const char *line, const log_rules *rules,
                          const log_addition *added)
{
    const char *end = memchr(line, '\n', file.data + file.size - line);
    const size_t length = end + 1 - line;
    const ptrdiff_t at = line - file.data;
    return (log_line){
        line,
        length,
        cell_start(line, 1),
        rules->key_cells ? cell_start(line, rules->key_cells) : length,
        cell_start(line + cell_start(line, 1), rules->series_cells),
        rules->rank_cell < 0 ? 0 : text_to_double(line + cell_start(line, rules->rank_cell), &end),
        rules->overwrite ? -at : at,
        at >= added->earlier_bytes};
}

iqf_status log_put_in_order(const char *path, const log_rules *rules, const log_addition *added,
                            log_conflicts *found)
{
    bytes old;
    IQF_TRY(file_read_all(path, SIZE_MAX / 4, &old.data, &old.size));
    const size_t header_bytes = IQF_MIN((size_t)added->header_bytes, old.size);
    size_t count = 0;
    for (size_t i = header_bytes; i < old.size; i++)
        count += old.data[i] == '\n';
    log_line *lines = iqf_calloc(count, sizeof *lines);
    char *ordered = iqf_calloc(old.size, 1);
    iqf_status status = IQF_FAILED;
    if (lines && ordered) {
        const char *line = old.data + header_bytes;
        for (size_t i = 0; i < count; line += lines[i++].length)
            lines[i] = read_line(old, line, rules, added);
        count = keep_best(lines, mark_covered(lines, count, rules, added), found);
        char *out = mempcpy(ordered, old.data, header_bytes);
        for (size_t i = 0; i < count; i++)
            out = mempcpy(out, lines[i].text, lines[i].length);
        status = store(path, old, (bytes){ordered, (size_t)(out - ordered)});
    }
    free(old.data);
    free(lines);
    free(ordered);
    return status;
}
