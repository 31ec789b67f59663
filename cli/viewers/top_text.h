/* What `top` says, as lines of printable ASCII. */
#ifndef IQF_TOP_TEXT_H
#define IQF_TOP_TEXT_H

#include "cli/viewers/subscriber.h"

enum { MOST_TOP_LINES = 320, MOST_TOP_COLUMNS = 200 };

typedef enum line_style {
    LINE_PLAIN,
    LINE_TITLE,
    LINE_HEADING,
    LINE_BOTTLENECK,
    LINE_ALARM
} line_style;

typedef struct top_text {
    int rows, columns; /* the room */
    int count;
    struct {
        char text[MOST_TOP_COLUMNS + 1];
        line_style style;
    } lines[MOST_TOP_LINES];
} top_text;

/* If the stages do not all fit, those that take the least time are left out. */
void top_text_fill(top_text *t, const subscriber *s, int rows, int columns);

#endif
