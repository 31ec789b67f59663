/* Labelled boxes for a plot of time against frequency. However many come, the most prominent are
 * kept, in bounded memory. */
#ifndef IQF_PLOT_MARKS_H
#define IQF_PLOT_MARKS_H

#include "io/plot/axis.h"

typedef struct plot_mark {
    double start, end, low, high; /* in the units of the two axes */
    double prominence;
    const char *label; /* outlives the marks; or NULL */
} plot_mark;

/* All zero is none. */
typedef struct plot_marks {
    plot_mark *items;
    size_t count;
    bool is_thinned;
} plot_marks;

iqf_status marks_add(plot_marks *marks, plot_mark mark);
iqf_status marks_copy(plot_marks *empty, const plot_marks *from);
void marks_release(plot_marks *marks);

/* Draws those that reach into the box. A label is left out where it would cover another. */
iqf_status marks_draw(cairo_t *cr, const plot_marks *marks, const plot_axis *frequency,
                      const plot_axis *time, plot_box box);

#endif
