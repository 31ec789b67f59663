#include "io/plot/label.h"

#include <math.h>
#include <string.h>

enum { LINE_SIZE = 1024, LONGEST_CHARACTER = 4 };

static const char ellipsis[] = "\u2026", replacement[] = "\ufffd";

static void choose_font(cairo_t *cr, label_style style)
{
    cairo_select_font_face(cr, "sans-serif", CAIRO_FONT_SLANT_NORMAL,
                           style.bold ? CAIRO_FONT_WEIGHT_BOLD : CAIRO_FONT_WEIGHT_NORMAL);
    cairo_set_font_size(cr, style.size);
}

/* The bytes in the first character, or 0 if they form none. One string that cairo refuses to draw
 * spoils the whole picture, so cairo is the judge, through a call that spoils nothing. */
static size_t character_size(cairo_t *cr, const char *text)
{
    for (size_t size = 1; size <= strnlen(text, LONGEST_CHARACTER); size++) {
        cairo_glyph_t *glyphs = NULL;
        int count = 0;
        const cairo_status_t status = cairo_scaled_font_text_to_glyphs(
            cairo_get_scaled_font(cr), 0, 0, text, (int)size, &glyphs, &count, NULL, NULL, NULL);
        cairo_glyph_free(glyphs);
        if (status == CAIRO_STATUS_SUCCESS)
            return size;
    }
    return 0;
}

static void make_drawable(cairo_t *cr, const char *text, char line[LINE_SIZE])
{
    const char *full = line + LINE_SIZE - LONGEST_CHARACTER - sizeof ellipsis;
    while (*text && line < full) {
        const size_t size = character_size(cr, text);
        if (size == 0)
            line = stpcpy(line, replacement);
        else if ((unsigned char)*text < ' ')
            *line++ = ' ';
        else
            line = mempcpy(line, text, size);
        text += IQF_MAX(size, 1);
    }
    *line = '\0';
}

static double advance(cairo_t *cr, const char *line)
{
    cairo_text_extents_t extents;
    cairo_text_extents(cr, line, &extents);
    return extents.x_advance;
}

static void shorten(cairo_t *cr, char *line, double max_width)
{
    for (size_t end = strlen(line); end > 0 && advance(cr, line) > max_width;) {
        do
            end--;
        while ((line[end] & 0xc0) == 0x80); /* back to the first byte of a character */
        memcpy(line + end, ellipsis, sizeof ellipsis);
    }
}

/* Selects the font, and returns the width of the line as it will be drawn. */
static double typeset(cairo_t *cr, label_style style, const char *text, char line[LINE_SIZE])
{
    choose_font(cr, style);
    make_drawable(cr, text, line);
    if (style.max_width > 0)
        shorten(cr, line, style.max_width);
    return advance(cr, line);
}

double label_width(cairo_t *cr, label_style style, const char *text)
{
    char line[LINE_SIZE];
    return typeset(cr, style, text, line);
}

void label_draw(cairo_t *cr, label_style style, double x, double y, const char *text)
{
    const double digit_height = 0.73 * style.size;
    char line[LINE_SIZE];
    const double width = typeset(cr, style, text, line);
    cairo_save(cr);
    cairo_translate(cr, round(x), round(y));
    if (style.upwards)
        cairo_rotate(cr, -M_PI / 2);
    cairo_move_to(cr, round(-style.anchor * width), round(digit_height / 2));
    canvas_set_ink(cr, style.ink);
    cairo_show_text(cr, line);
    cairo_new_path(cr);
    cairo_restore(cr);
}
