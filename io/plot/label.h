/* One line of text on a plot. Any bytes will do: what is not UTF-8 is drawn as U+FFFD. */
#ifndef IQF_PLOT_LABEL_H
#define IQF_PLOT_LABEL_H

#include "io/plot/canvas.h"

typedef struct label_style {
    double size;
    uint32_t ink;
    bool bold;
    double anchor;    /* the point along the text that is placed: 0 its start, 1 its end */
    bool upwards;     /* turned to read from the bottom up */
    double max_width; /* longer text is cut and ends in an ellipsis; 0 for no limit */
} label_style;

/* The anchor goes to (x, y), at half the height of a digit. */
void label_draw(cairo_t *cr, label_style style, double x, double y, const char *text);
double label_width(cairo_t *cr, label_style style, const char *text);

#endif
