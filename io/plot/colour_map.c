#include "io/plot/colour_map.h"

#include <math.h>

/* Evenly spaced points of "inferno", by Nathaniel Smith and Stefan van der Walt (CC0). */
static const uint32_t anchors[] = {0x000004, 0x210c4a, 0x57106e, 0x8a226a, 0xbc3754,
                                   0xe45a31, 0xf98e09, 0xf9cb35, 0xfcffa4};

uint32_t colour_map(double fraction)
{
    const int segments = IQF_COUNT(anchors) - 1;
    const double position = fmin(fmax(fraction, 0), 1) * segments;
    const int below = IQF_MIN((int)position, segments - 1);
    uint32_t rgb = 0;
    for (int shift = 0; shift < 24; shift += 8) {
        const double from = anchors[below] >> shift & 255, to = anchors[below + 1] >> shift & 255;
        rgb |= (uint32_t)lrint(from + (position - below) * (to - from)) << shift;
    }
    return rgb;
}

void colour_bar_draw(cairo_t *cr, const plot_axis *axis, plot_box box)
{
    for (int y = 0; y < box.height; y++)
        canvas_fill(cr, (plot_box){box.left, box.top + y, box.width, 1},
                    colour_map(1 - (y + 0.5) / box.height));
    canvas_frame(cr, box);
    axis_draw(cr, axis, box);
}
