/* The roofline as a picture: each stage's speed against its intensity, under the ceilings. */
#ifndef IQF_ROOFLINE_FIGURE_H
#define IQF_ROOFLINE_FIGURE_H

#include <cairo.h>

#include "bench/saved.h"

enum { ROOFLINE_WIDTH = 960, ROOFLINE_HEIGHT = 620 };

void roofline_figure_draw(cairo_t *cr, const saved_report *saved);

#endif
