/* Colours for levels: black through purple and orange to pale yellow. Lightness rises evenly, so
 * equal steps look equal, also in grey print and to colour-blind readers. */
#ifndef IQF_PLOT_COLOUR_MAP_H
#define IQF_PLOT_COLOUR_MAP_H

#include "io/plot/axis.h"

/* 0xRRGGBB for a fraction from 0 to 1. Others are clamped, and NaN counts as 0. */
uint32_t colour_map(double fraction);

/* The whole map in an upright box, lightest at the top, with this axis beside it. */
void colour_bar_draw(cairo_t *cr, const plot_axis *axis, plot_box box);

#endif
