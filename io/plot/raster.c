#include "io/plot/raster.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct index_range {
    int64_t first, end;
} index_range;

/* Which of `count` items a pixel shows, when `pixels` of them stand for a length of `extent` items.
 * Every item is shown. Each pixel takes equally many, sharing some with its neighbours: the highest
 * of two noise values beside the highest of three would draw stripes. */
static index_range items_of_pixel(int pixel, int pixels, double extent, int64_t count)
{
    const double pitch = extent / pixels;
    const int64_t taken = (int64_t)ceil(pitch);
    const int64_t centred = (int64_t)((pixel + 0.5) * pitch - (double)(taken - 1) / 2);
    const int64_t first = IQF_MIN(centred, count - taken);
    return (index_range){first, pixel == pixels - 1 ? count : first + taken};
}

/* A NaN `value` is passed over. */
static float higher(float peak, float value)
{
    return value > peak ? value : peak;
}

static float *line_at(const raster *self, int64_t line)
{
    return self->cells + line * self->columns;
}

iqf_status raster_init(raster *self, int64_t bins, int width, int height)
{
    *self = (raster){.bins = bins,
                     .width = width,
                     .height = height,
                     .columns = (int)IQF_MIN(bins, width),
                     .rows_per_line = 1};
    self->cells = iqf_calloc(2 * (size_t)height * (size_t)self->columns, sizeof *self->cells);
    return self->cells ? IQF_OK : IQF_FAILED;
}

iqf_status raster_copy(raster *self, const raster *from)
{
    IQF_TRY(raster_init(self, from->bins, from->width, from->height));
    float *cells = self->cells;
    *self = *from;
    self->cells = memcpy(cells, from->cells, (size_t)from->lines * from->columns * sizeof *cells);
    return IQF_OK;
}

void raster_release(raster *self)
{
    free(self->cells);
    self->cells = NULL;
}

static void merge_pairs(raster *self)
{
    self->lines /= 2;
    self->rows_per_line *= 2;
    for (int64_t line = 0; line < self->lines; line++) {
        const float *upper = line_at(self, 2 * line), *lower = line_at(self, 2 * line + 1);
        float *merged = line_at(self, line);
        for (int x = 0; x < self->columns; x++)
            merged[x] = higher(upper[x], lower[x]);
    }
}

static void start_line(raster *self)
{
    if (self->lines == 2 * self->height)
        merge_pairs(self);
    float *line = line_at(self, self->lines++);
    for (int x = 0; x < self->columns; x++)
        line[x] = -INFINITY;
}

void raster_add_row(raster *self, const float *row)
{
    if (self->rows++ % self->rows_per_line == 0)
        start_line(self);
    float *line = line_at(self, self->lines - 1);
    if (self->columns == self->bins) {
        const int columns = self->columns;
#pragma omp simd
        for (int x = 0; x < columns; x++)
            line[x] = higher(line[x], row[x]);
        return;
    }
    for (int x = 0; x < self->columns; x++) {
        const index_range bins = items_of_pixel(x, self->columns, (double)self->bins, self->bins);
        float peak = line[x];
        for (int64_t bin = bins.first; bin < bins.end; bin++)
            peak = higher(peak, row[bin]);
        line[x] = peak;
    }
}

void raster_read(const raster *self, double rows, int height, int y, float *values)
{
    const index_range lines =
        items_of_pixel(y, height, rows / (double)self->rows_per_line, self->lines);
    for (int x = 0; x < self->width; x++) {
        const int64_t column = items_of_pixel(x, self->width, self->columns, self->columns).first;
        values[x] = -INFINITY;
        for (int64_t line = lines.first; line < lines.end; line++)
            values[x] = higher(values[x], line_at(self, line)[column]);
    }
}
