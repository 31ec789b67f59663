#include "io/plot/marks.h"

#include <math.h>
#include <stdlib.h>

#include "io/plot/label.h"

enum { MOST_MARKS = 4096, TAG_HEIGHT = 15, TAG_PADDING = 4, CLEARANCE = 2, INK_MARK = 0x7ff0ff };

static int by_prominence(const void *first, const void *second)
{
    const plot_mark *a = first, *b = second;
    if (a->prominence != b->prominence)
        return a->prominence < b->prominence ? 1 : -1;
    const bool are_level = a->upright.from == b->upright.from;
    const double apart =
        are_level ? a->across.from - b->across.from : a->upright.from - b->upright.from;
    return (apart > 0) - (apart < 0);
}

iqf_status marks_add(plot_marks *marks, plot_mark mark)
{
    if (!marks->items && !(marks->items = iqf_calloc(MOST_MARKS, sizeof *marks->items)))
        return IQF_FAILED;
    if (marks->count == MOST_MARKS) {
        qsort(marks->items, marks->count, sizeof *marks->items, by_prominence);
        marks->count /= 2;
        marks->is_thinned = true;
    }
    marks->items[marks->count++] = mark;
    return IQF_OK;
}

iqf_status marks_copy(plot_marks *empty, const plot_marks *from)
{
    empty->is_thinned = from->is_thinned;
    for (size_t i = 0; i < from->count; i++)
        IQF_TRY(marks_add(empty, from->items[i]));
    return IQF_OK;
}

void marks_release(plot_marks *marks)
{
    free(marks->items);
    *marks = (plot_marks){0};
}

static int pixel_of(const plot_axis *axis, plot_box box, double value)
{
    const double far = 1e6;
    return (int)lround(fmax(fmin(axis_position(axis, box, value), far), -far));
}

static bool overlap(plot_box a, plot_box b)
{
    return a.left < b.left + b.width && b.left < a.left + a.width && a.top < b.top + b.height &&
           b.top < a.top + a.height;
}

/* A tag sits on the box's top edge, or failing that a little lower. One along a tall box is inside
 * it. */
static bool place_tag(plot_box *tag, plot_box outline, plot_box panel, const plot_box *tags,
                      size_t count)
{
    tag->left = IQF_MAX(IQF_MIN(outline.left + (outline.width - tag->width) / 2,
                                panel.left + panel.width - tag->width),
                        panel.left);
    const int lowest =
        IQF_MIN(outline.top + outline.height, panel.top + panel.height) - tag->height;
    for (tag->top = IQF_MAX(outline.top - (tag->height == TAG_HEIGHT ? TAG_HEIGHT : 0), panel.top);
         tag->top <= IQF_MAX(lowest, panel.top); tag->top += TAG_HEIGHT + 1) {
        size_t i = 0;
        while (i < count && !overlap(*tag, tags[i]))
            i++;
        if (i == count)
            return true;
    }
    return false;
}

static plot_box outline_of(const plot_mark *mark, const plot_axis *across, const plot_axis *upright,
                           plot_box box)
{
    const int x[] = {pixel_of(across, box, mark->across.from),
                     pixel_of(across, box, mark->across.to)};
    const int y[] = {pixel_of(upright, box, mark->upright.from),
                     pixel_of(upright, box, mark->upright.to)};
    return (plot_box){IQF_MIN(x[0], x[1]) - CLEARANCE, IQF_MIN(y[0], y[1]) - 1,
                      abs(x[1] - x[0]) + 2 * CLEARANCE, abs(y[1] - y[0]) + 2};
}

static bool is_in_panel(const plot_mark *mark, int panel)
{
    return mark->panel == panel || mark->panel == EVERY_PANEL;
}

static void draw_sorted(cairo_t *cr, const plot_marks *marks, int panel, const plot_axis *across,
                        const plot_axis *upright, plot_box box, plot_box *tags)
{
    canvas_set_ink(cr, INK_MARK);
    cairo_set_line_width(cr, 1);
    for (const plot_mark *mark = marks->items; mark < marks->items + marks->count; mark++) {
        const plot_box outline = outline_of(mark, across, upright, box);
        if (!is_in_panel(mark, panel))
            continue;
        cairo_rectangle(cr, outline.left + 0.5, outline.top + 0.5, outline.width - 1,
                        outline.height - 1);
        cairo_stroke(cr);
    }
    const label_style style = {.size = 11, .ink = INK_TEXT, .max_width = 180};
    size_t count = 0;
    for (const plot_mark *mark = marks->items; mark < marks->items + marks->count; mark++) {
        const plot_box outline = outline_of(mark, across, upright, box);
        if (!*mark->label || !is_in_panel(mark, panel) || !overlap(outline, box))
            continue;
        plot_box tag = {.width = (int)fmin(label_width(cr, style, mark->label), style.max_width) +
                                 2 * TAG_PADDING,
                        .height = TAG_HEIGHT};
        label_style own = style;
        own.upwards = outline.height > tag.width && outline.width < tag.width / 2;
        if (own.upwards)
            tag = (plot_box){.width = TAG_HEIGHT, .height = tag.width};
        if (!place_tag(&tag, outline, box, tags, count))
            continue;
        tags[count++] = tag;
        canvas_fill(cr, tag, INK_MARK);
        if (own.upwards)
            label_draw(cr, own, tag.left + TAG_HEIGHT / 2.0, tag.top + tag.height - TAG_PADDING,
                       mark->label);
        else
            label_draw(cr, own, tag.left + TAG_PADDING, tag.top + TAG_HEIGHT / 2.0, mark->label);
    }
}

iqf_status marks_draw(cairo_t *cr, const plot_marks *marks, int panel, const plot_axis *across,
                      const plot_axis *upright, plot_box box)
{
    if (marks->count == 0)
        return IQF_OK;
    plot_box *tags = iqf_calloc(marks->count, sizeof *tags);
    if (!tags)
        return IQF_FAILED;
    qsort(marks->items, marks->count, sizeof *marks->items, by_prominence);
    cairo_save(cr);
    cairo_rectangle(cr, box.left, box.top, box.width, box.height);
    cairo_clip(cr);
    draw_sorted(cr, marks, panel, across, upright, box, tags);
    cairo_restore(cr);
    free(tags);
    return IQF_OK;
}
