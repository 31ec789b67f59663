#include "io/plot/level_range.h"

#include <math.h>

enum {
    LOWEST_DB = -290, /* anything lower is digital silence, or a gap */
    HIGHEST_DB = 400,
    STEPS_PER_DB = 4,
    STEPS = (HIGHEST_DB - LOWEST_DB) * STEPS_PER_DB,
    NARROWEST_DB = 20, /* so that noise alone looks like noise */
    WIDEST_DB = 130,   /* further down lies only the rounding of single precision */
};

typedef struct histogram {
    int64_t counts[STEPS], total;
} histogram;

static void count_levels(histogram *levels, const raster *rasters, int count)
{
    *levels = (histogram){0};
    for (const raster *r = rasters; r < rasters + count; r++) {
        for (int64_t i = 0; i < (int64_t)r->lines * r->columns; i++) {
            const double step = ((double)r->cells[i] - LOWEST_DB) * STEPS_PER_DB;
            if (step >= 0 && step < STEPS) {
                levels->counts[(int)step]++;
                levels->total++;
            }
        }
    }
}

/* The level that this fraction of the cells do not exceed. */
static double quantile(const histogram *levels, double fraction)
{
    const double rank = fmax(1, fraction * (double)levels->total);
    int step = 0;
    for (int64_t seen = 0; step < STEPS && (double)seen < rank; step++)
        seen += levels->counts[step];
    return LOWEST_DB + (double)step / STEPS_PER_DB;
}

/* `found` counts only where the histogram holds something. */
static level_range settle(level_range wanted, level_range found, const histogram *levels)
{
    level_range range = levels->total ? found : (level_range){-120, 0};
    range.floor_db = fmax(range.floor_db, range.ceiling_db - WIDEST_DB);
    if (!isnan(wanted.floor_db))
        range.floor_db = wanted.floor_db;
    if (isnan(wanted.ceiling_db)) {
        range.ceiling_db = fmax(range.ceiling_db, range.floor_db + NARROWEST_DB);
        return range;
    }
    range.ceiling_db = wanted.ceiling_db;
    if (isnan(wanted.floor_db))
        range.floor_db = fmin(range.floor_db, range.ceiling_db - NARROWEST_DB);
    return range;
}

level_range level_range_for_colours(level_range wanted, const raster *rasters, int count)
{
    histogram levels;
    count_levels(&levels, rasters, count);
    /* A steady carrier fills one column, which is more than a ten-thousandth of any picture. */
    const level_range found = {quantile(&levels, 0.1) - 2, quantile(&levels, 0.9999)};
    return settle(wanted, found, &levels);
}

level_range level_range_for_curves(level_range wanted, const raster *rasters, int count)
{
    histogram levels;
    count_levels(&levels, rasters, count);
    const level_range found = {5 * floor((quantile(&levels, 0.002) - 3) / 5),
                               5 * ceil((quantile(&levels, 1) + 2) / 5)};
    return settle(wanted, found, &levels);
}
