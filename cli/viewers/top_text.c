#include "cli/viewers/top_text.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "cli/viewers/advice.h"

enum { BAR = 10, STAGE_FIGURES = 59, LEAST_NAME = 8, MOST_NAME = 24, LINES_BELOW = 8 };

/* A name from the run could hold a terminal's control codes. */
__attribute__((format(printf, 3, 4))) static void add_line(top_text *t, line_style style,
                                                           const char *format, ...)
{
    if (t->count == t->rows)
        return;
    char *text = t->lines[t->count].text;
    t->lines[t->count++].style = style;
    va_list args;
    va_start(args, format);
    vsnprintf(text, (size_t)t->columns + 1, format, args);
    va_end(args);
    for (; *text; text++)
        if (*text < ' ' || *text > '~')
            *text = '?';
}

static void add_blank(top_text *t)
{
    add_line(t, LINE_PLAIN, "%s", "");
}

static void add_wrapped(top_text *t, line_style style, const char *text)
{
    while (*text && t->count < t->rows) {
        int length = (int)strnlen(text, (size_t)t->columns);
        const char *space = text[length] ? memrchr(text, ' ', (size_t)length + 1) : NULL;
        length = space && space > text ? (int)(space - text) : length;
        add_line(t, style, "%.*s", length, text);
        text += length + strspn(text + length, " ");
    }
}

static quantity figure_of(double value, int decimals, const char *unit)
{
    quantity q = {"-"};
    if (fabs(value) < 1e15)
        snprintf(q.text, sizeof q.text, "%.*f%s", decimals, value, unit);
    return q;
}

static quantity percent_of(double share)
{
    return figure_of(100 * share, 0, " %");
}

static quantity bar_of(double share)
{
    quantity bar = {""};
    for (int i = 0; i < BAR; i++)
        bar.text[i] = share * BAR >= i + 0.5 ? '#' : '.';
    return bar;
}

static double seconds_of(const json_t *stage)
{
    return fmax(1e-3 * member_number(json_object_get(stage, "time_ms"), "total"), 0);
}

static size_t slower_stages(const json_t *stages, size_t stage)
{
    size_t count = 0;
    const double own_s = seconds_of(json_array_get(stages, stage));
    for (size_t i = 0; i < json_array_size(stages); i++) {
        const double other_s = seconds_of(json_array_get(stages, i));
        count += other_s > own_s || (other_s == own_s && i < stage);
    }
    return count;
}

static void add_stages(top_text *t, const subscriber *s)
{
    const size_t count = json_array_size(s->stages),
                 room = (size_t)fmax(t->rows - t->count - 1 - LINES_BELOW, 2);
    const size_t shown = count <= room ? count : room - 1;
    double total_s = 0, longest = LEAST_NAME;
    for (size_t i = 0; i < count; i++) {
        total_s += seconds_of(json_array_get(s->stages, i));
        longest = fmax(longest, (double)strlen(member_text(json_array_get(s->stages, i), "id")));
    }
    const int name =
        (int)fmax(fmin(fmin(longest, MOST_NAME), t->columns - STAGE_FIGURES), LEAST_NAME);
    add_line(t, LINE_HEADING, "%-*s  %-16s %11s  %-11s %7s  %-7s", name, "stage", "time share",
             "rate", "unit", "of roof", "bound");
    for (size_t i = 0; i < count; i++) {
        const json_t *stage = json_array_get(s->stages, i);
        const double share = seconds_of(stage) / total_s;
        const bool limits =
            strcmp(member_text(stage, "id"), member_text(s->run, "bottleneck")) == 0;
        if (slower_stages(s->stages, i) < shown)
            add_line(t, limits ? LINE_BOTTLENECK : LINE_PLAIN,
                     "%-*.*s  %s %5.5s %11.11s  %-11.11s %7.7s  %.7s", name, name,
                     member_text(stage, "id"), bar_of(share).text, percent_of(share).text,
                     quantity_of(seconds_of(stage) > 0
                                     ? member_number(stage, "samples") / seconds_of(stage)
                                     : NAN,
                                 "S/s")
                         .text,
                     member_text(stage, "unit"),
                     percent_of(member_number(stage, "roof_fraction")).text,
                     member_text(stage, "bound"));
    }
    if (shown < count)
        add_line(t, LINE_PLAIN, "and %zu quicker stages", count - shown);
}

static void add_run(top_text *t, const json_t *run)
{
    const double headroom = member_number(run, "headroom"), fill = member_number(run, "queue_fill");
    const double gaps = member_number(run, "gaps");
    add_line(t, LINE_PLAIN, "headroom  %s real time; mean %s, %s, latency %s",
             figure_of(headroom, headroom < 100, " x").text,
             quantity_of(member_number(run, "samples_per_s"), "S/s").text,
             figure_of(member_number(run, "realtime_factor"), 2, " x").text,
             quantity_of(1e-3 * member_number(run, "latency_ms"), "s").text);
    add_line(t, LINE_PLAIN, "queue     %s %s", bar_of(fill).text, percent_of(fill).text);
    add_line(t, gaps > 0 ? LINE_ALARM : LINE_PLAIN,
             "gaps      %s, with %s samples lost; %s clipped", figure_of(gaps, 0, "").text,
             figure_of(member_number(run, "lost_samples"), 0, "").text,
             figure_of(member_number(run, "clipped_samples"), 0, "").text);
}

void top_text_fill(top_text *t, const subscriber *s, int rows, int columns)
{
    t->rows = (int)fmax(fmin(rows, MOST_TOP_LINES), 0);
    t->columns = (int)fmax(fmin(columns, MOST_TOP_COLUMNS), 1);
    t->count = 0;
    const run_state state = subscriber_state(s);
    const json_t *input = json_object_get(s->graph, "input");
    if (state == RUN_AWAITED) {
        add_line(t, LINE_TITLE, "waiting for %s", s->endpoint);
    } else {
        add_line(t, LINE_TITLE, "%s, %s, on %s", run_state_names[state],
                 figure_of(member_number(s->run, "elapsed_s"), 1, " s").text,
                 member_text(s->device, "name"));
        add_line(t, LINE_PLAIN, "input at %s: %s",
                 quantity_of(member_number(input, "rate_hz"), "S/s").text,
                 member_text(input, "name"));
        add_blank(t);
        add_stages(t, s);
        add_blank(t);
        add_run(t, s->run);
    }
    add_blank(t);
    add_wrapped(t, state == RUN_SILENT || *member_text(s->run, "error") ? LINE_ALARM : LINE_PLAIN,
                advise(s).text);
}
