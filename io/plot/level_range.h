/* The range of decibels that a plot should show. */
#ifndef IQF_PLOT_LEVEL_RANGE_H
#define IQF_PLOT_LEVEL_RANGE_H

#include "io/plot/raster.h"

typedef struct level_range {
    double floor_db, ceiling_db;
} level_range;

/* Each keeps the ends of `wanted` that are not NaN, and finds the others from the rasters. */

/* From just under the noise to the strong signals, unmoved by silence or by a few wild cells. */
level_range level_range_for_colours(level_range wanted, const raster *rasters, int count);

/* Round numbers that leave a margin round a curve. */
level_range level_range_for_curves(level_range wanted, const raster *rasters, int count);

#endif
