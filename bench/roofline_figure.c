#include "bench/roofline_figure.h"

#include <math.h>

#include "base/text.h"
#include "io/plot/axis.h"
#include "io/plot/label.h"
#include "pipeline/telemetry/roofline.h"

enum { HEADING_ROOM = 68, DOT_RADIUS = 5, LINE_HEIGHT = 15, LABEL_GAP = 9, MAX_LABEL_WIDTH = 180 };

static const uint32_t unit_inks[] = {[IQF_UNIT_CPU] = 0x1f5fa8,
                                     [IQF_UNIT_FP32] = 0x1f5fa8,
                                     [IQF_UNIT_TENSOR_TF32] = 0x1b7f5c,
                                     [IQF_UNIT_TENSOR_FP16] = 0xc2500a};

/* Both axes hold decimal logarithms. */
typedef struct sheet {
    cairo_t *cr;
    plot_box box;
    plot_axis x, y;
    const iqf_ceilings *ceilings;
    plot_box taken[2 * MAX_SAVED_STAGES + 8]; /* by dots and labels */
    int taken_count;
} sheet;

static double x_of(const sheet *s, double intensity)
{
    return axis_position(&s->x, s->box, log10(intensity));
}

static double y_of(const sheet *s, double gflops)
{
    return axis_position(&s->y, s->box, log10(gflops));
}

static placement place(const saved_report *saved, const saved_stage *stage)
{
    return roofline_place(&saved->device.ceilings, stage->unit, &stage->cost, stage->seconds);
}

static void include(sheet *s, double intensity, double gflops)
{
    s->x.first = fmin(s->x.first, floor(log10(intensity) - 0.15));
    s->x.last = fmax(s->x.last, ceil(log10(intensity) + 0.4));
    s->y.last = fmin(s->y.last, floor(log10(gflops) - 0.15));
    s->y.first = fmax(s->y.first, log10(gflops) + 0.3);
}

static void include_ridges(sheet *s, const iqf_ceilings *c)
{
    for (iqf_unit unit = IQF_UNIT_FP32; unit <= IQF_UNIT_TENSOR_FP16; unit++)
        include(s, roofline_unit_gflops(c, unit) / c->memory_gbs, roofline_unit_gflops(c, unit));
    include(s, c->fp32_gflops / c->memory_gbs / 4, c->fp32_gflops / 4);
}

static void draw_decades(const sheet *s, const plot_axis *axis)
{
    const plot_box b = s->box;
    const bool is_bottom = axis->side == AXIS_BOTTOM;
    const int low = (int)ceil(fmin(axis->first, axis->last)),
              high = (int)floor(fmax(axis->first, axis->last));
    for (int decade = low; decade <= high; decade += 1 + (high - low) / 12) {
        const int at = (int)axis_position(axis, b, decade);
        char number[TEXT_NUMBER_SIZE];
        text_format(number, sizeof number, "%.7g", pow(10, decade));
        canvas_fill(s->cr,
                    is_bottom ? (plot_box){at, b.top, 1, b.height}
                              : (plot_box){b.left, at, b.width, 1},
                    INK_GRID);
        label_draw(s->cr, (label_style){12, INK_TEXT, .anchor = is_bottom ? 0.5 : 1},
                   is_bottom ? at : b.left - LABEL_GAP, is_bottom ? b.top + b.height + 15 : at,
                   number);
    }
    label_draw(s->cr, (label_style){13, INK_MUTED, .anchor = 0.5, .upwards = !is_bottom},
               is_bottom ? b.left + b.width / 2.0 : 16,
               is_bottom ? b.top + b.height + 39 : b.top + b.height / 2.0, axis->quantity);
}

static void draw_roofs(sheet *s, const iqf_ceilings *c, bool is_other)
{
    cairo_t *cr = s->cr;
    const double least = pow(10, s->x.first), right = s->box.left + s->box.width;
    for (iqf_unit unit = IQF_UNIT_FP32; unit <= IQF_UNIT_TENSOR_FP16; unit++) {
        const double gflops = roofline_unit_gflops(c, unit);
        if (isnan(gflops))
            continue;
        const double from = unit == IQF_UNIT_FP32 ? least : c->fp32_gflops / c->memory_gbs;
        cairo_save(cr);
        cairo_rectangle(cr, s->box.left, s->box.top, s->box.width, s->box.height);
        cairo_clip(cr);
        cairo_move_to(cr, x_of(s, from), y_of(s, from * c->memory_gbs));
        cairo_line_to(cr, x_of(s, gflops / c->memory_gbs), y_of(s, gflops));
        cairo_line_to(cr, right, y_of(s, gflops));
        canvas_set_ink(cr, unit_inks[unit]);
        cairo_set_line_width(cr, is_other ? 1.25 : 2);
        cairo_set_dash(cr, (const double[]){6, 4}, is_other ? 2 : 0, 0);
        cairo_stroke(cr);
        cairo_restore(cr);

        char text[64];
        text_format(text, sizeof text, "%s, %.3g TFLOP/s", unit_names[unit], gflops / 1e3);
        const label_style style = {12, unit_inks[unit], .anchor = 1};
        const double y = y_of(s, gflops) + (is_other ? 11 : -10),
                     width = label_width(cr, style, text);
        label_draw(cr, style, right - LABEL_GAP, y, text);
        s->taken[s->taken_count++] = (plot_box){(int)(right - LABEL_GAP - width),
                                                (int)y - LINE_HEIGHT / 2, (int)width, LINE_HEIGHT};
    }
}

/* The slope rises to the right, so it parts the top left and bottom right of a box that it cuts. */
static bool is_cut_by_slope(const sheet *s, plot_box b)
{
    const double least = pow(10, s->x.first), gflops = least * s->ceilings->memory_gbs;
    const double x = x_of(s, least), y = y_of(s, gflops);
    const double rise = (y - y_of(s, 10 * gflops)) / (x_of(s, 10 * least) - x);
    return b.top < y - rise * (b.left - x) && b.top + b.height > y - rise * (b.left + b.width - x);
}

static bool is_free(const sheet *s, plot_box b)
{
    if (is_cut_by_slope(s, b))
        return false;
    for (const plot_box *t = s->taken; t < s->taken + s->taken_count; t++)
        if (b.left < t->left + t->width && t->left < b.left + b.width &&
            b.top < t->top + t->height && t->top < b.top + b.height)
            return false;
    return b.left > s->box.left && b.left + b.width < s->box.left + s->box.width &&
           b.top > s->box.top && b.top + b.height < s->box.top + s->box.height;
}

/* The nearest free place on either side of the dot; or in a crowd, simply its right. */
static plot_box find_room(const sheet *s, int x, int y, int width)
{
    const plot_box right = {x + LABEL_GAP, y - LINE_HEIGHT / 2, width, LINE_HEIGHT};
    for (int i = 0; i < s->box.height; i++) {
        plot_box b = right;
        b.left -= i % 2 * (2 * LABEL_GAP + width);
        b.top += i / 4 * (i & 2 ? -2 : 2);
        if (is_free(s, b))
            return b;
    }
    return right;
}

static void draw_name(sheet *s, double x, double y, uint32_t ink, const char *text)
{
    const label_style style = {12, INK_TEXT, .max_width = MAX_LABEL_WIDTH};
    const int width = (int)fmin(label_width(s->cr, style, text), MAX_LABEL_WIDTH) + 1;
    const plot_box b = find_room(s, (int)x, (int)y, width);
    s->taken[s->taken_count++] = b;
    const double middle = b.top + LINE_HEIGHT / 2.0;
    if (fabs(middle - y) > DOT_RADIUS) {
        cairo_move_to(s->cr, x, y);
        cairo_line_to(s->cr, x, middle);
        cairo_line_to(s->cr, b.left > x ? b.left - 3 : b.left + width + 3, middle);
        canvas_set_ink(s->cr, ink);
        cairo_set_line_width(s->cr, 0.75);
        cairo_stroke(s->cr);
    }
    label_draw(s->cr, style, b.left, middle, text);
}

static void draw_stages(sheet *s, const saved_report *saved)
{
    const saved_stage *end = saved->stages + saved->stage_count;
    for (const saved_stage *stage = saved->stages; stage < end; stage++) {
        const placement p = place(saved, stage);
        const double x = x_of(s, p.intensity), y = y_of(s, p.gflops);
        cairo_new_path(s->cr);
        cairo_arc(s->cr, x, y, DOT_RADIUS, 0, 2 * M_PI);
        canvas_set_ink(s->cr, unit_inks[stage->unit]);
        cairo_fill(s->cr);
        s->taken[s->taken_count++] =
            (plot_box){(int)x - DOT_RADIUS, (int)y - DOT_RADIUS, 2 * DOT_RADIUS, 2 * DOT_RADIUS};
    }
    for (const saved_stage *stage = saved->stages; stage < end; stage++) {
        const placement p = place(saved, stage);
        char text[128];
        text_format(text, sizeof text, "%.80s, %.0f %%%s", stage->id, 100 * p.roof_fraction,
                    text_equal(p.bound, "fp64") ? " of FP64" : "");
        draw_name(s, x_of(s, p.intensity), y_of(s, p.gflops), unit_inks[stage->unit], text);
    }
}

static void draw_heading(const sheet *s, const saved_report *saved)
{
    char text[400], other[200] = "";
    text_format(text, sizeof text, "Roofline of %.120s", saved->device.name);
    label_draw(s->cr, (label_style){17, INK_TEXT, true, .max_width = s->box.width}, s->box.left, 24,
               text);
    if (saved->other.name)
        text_format(other, sizeof other, " Dashed: %.120s, %.4g GB/s.", saved->other.name,
                    saved->other.ceilings.memory_gbs);
    text_format(text, sizeof text,
                "The slope is memory, %.4g GB/s. Percentages are of each stage's own roof.%s",
                saved->device.ceilings.memory_gbs, other);
    label_draw(s->cr, (label_style){13, INK_MUTED, .max_width = s->box.width}, s->box.left, 48,
               text);
}

void roofline_figure_draw(cairo_t *cr, const saved_report *saved)
{
    sheet s = {cr,
               {AXIS_SIDE_ROOM + 8, HEADING_ROOM, ROOFLINE_WIDTH - AXIS_SIDE_ROOM - 40,
                ROOFLINE_HEIGHT - HEADING_ROOM - AXIS_BOTTOM_ROOM - 6},
               {AXIS_BOTTOM, INFINITY, -INFINITY, "Intensity (FLOP/byte)"},
               {AXIS_LEFT, -INFINITY, INFINITY, "Speed (GFLOP/s)"},
               &saved->device.ceilings};
    include_ridges(&s, &saved->device.ceilings);
    if (saved->other.name)
        include_ridges(&s, &saved->other.ceilings);
    for (int i = 0; i < saved->stage_count; i++) {
        const placement p = place(saved, &saved->stages[i]);
        include(&s, p.intensity, p.gflops);
    }
    canvas_fill(cr, (plot_box){0, 0, ROOFLINE_WIDTH, ROOFLINE_HEIGHT}, INK_PAPER);
    draw_heading(&s, saved);
    draw_decades(&s, &s.x);
    draw_decades(&s, &s.y);
    canvas_frame(cr, s.box);
    if (saved->other.name)
        draw_roofs(&s, &saved->other.ceilings, true);
    draw_roofs(&s, &saved->device.ceilings, false);
    draw_stages(&s, saved);
}
