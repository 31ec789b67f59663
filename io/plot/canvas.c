#include "io/plot/canvas.h"

cairo_t *canvas_create(int width, int height)
{
    cairo_surface_t *surface = cairo_image_surface_create(CAIRO_FORMAT_RGB24, width, height);
    cairo_t *cr = cairo_create(surface);
    cairo_surface_destroy(surface);
    canvas_fill(cr, (plot_box){0, 0, width, height}, INK_PAPER);

    /* The desktop's own setting may smooth text for the coloured stripes of one monitor. */
    cairo_font_options_t *options = cairo_font_options_create();
    cairo_font_options_set_antialias(options, CAIRO_ANTIALIAS_GRAY);
    cairo_font_options_set_hint_style(options, CAIRO_HINT_STYLE_SLIGHT);
    cairo_set_font_options(cr, options);
    cairo_font_options_destroy(options);
    return cr;
}

void canvas_set_ink(cairo_t *cr, uint32_t rgb)
{
    cairo_set_source_rgb(cr, (rgb >> 16 & 255) / 255.0, (rgb >> 8 & 255) / 255.0,
                         (rgb & 255) / 255.0);
}

void canvas_fill(cairo_t *cr, plot_box box, uint32_t rgb)
{
    canvas_set_ink(cr, rgb);
    cairo_rectangle(cr, box.left, box.top, box.width, box.height);
    cairo_fill(cr);
}

void canvas_paint(cairo_t *cr, plot_box box, uint32_t *pixels)
{
    cairo_surface_t *image =
        cairo_image_surface_create_for_data((unsigned char *)pixels, CAIRO_FORMAT_RGB24, box.width,
                                            box.height, box.width * (int)sizeof *pixels);
    cairo_set_source_surface(cr, image, box.left, box.top);
    cairo_paint(cr);
    cairo_surface_finish(image); /* so that cairo lets go of the caller's pixels */
    cairo_surface_destroy(image);
}

void canvas_frame(cairo_t *cr, plot_box box)
{
    canvas_set_ink(cr, INK_MUTED);
    cairo_set_line_width(cr, 1);
    cairo_rectangle(cr, box.left - 0.5, box.top - 0.5, box.width + 1, box.height + 1);
    cairo_stroke(cr);
}

iqf_status canvas_write_png(cairo_t *cr, cairo_write_func_t write, void *destination)
{
    cairo_status_t status = cairo_status(cr);
    if (status == CAIRO_STATUS_SUCCESS)
        status = cairo_surface_write_to_png_stream(cairo_get_target(cr), write, destination);
    if (status != CAIRO_STATUS_SUCCESS)
        return IQF_FAIL("cannot draw the picture: %s", cairo_status_to_string(status));
    return IQF_OK;
}
