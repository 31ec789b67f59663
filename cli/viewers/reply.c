#include "cli/viewers/reply.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

answered reply(const request *r, unsigned status, const char *type, struct MHD_Response *response)
{
    const char *const headers[][2] = {
        {"Content-Type", type},
        {"Content-Security-Policy",
         "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"},
        {"Cross-Origin-Resource-Policy", "same-origin"},
        {"Referrer-Policy", "same-origin"},
        {"X-Content-Type-Options", "nosniff"},
        {"Cache-Control", "no-store"},
        {"Allow", "GET, HEAD"},
    };
    if (!response)
        return MHD_NO;
    answered result = MHD_YES;
    const size_t count = sizeof headers / sizeof *headers - (status != MHD_HTTP_METHOD_NOT_ALLOWED);
    for (size_t i = 0; i < count && result == MHD_YES; i++)
        result = MHD_add_response_header(response, headers[i][0], headers[i][1]);
    if (result == MHD_YES)
        result = MHD_queue_response(r->connection, status, response);
    MHD_destroy_response(response);
    return result;
}

answered reply_json_text(const request *r, char *text)
{
    struct MHD_Response *response =
        text ? MHD_create_response_from_buffer(strlen(text), text, MHD_RESPMEM_MUST_FREE) : NULL;
    if (!response)
        free(text);
    return reply(r, MHD_HTTP_OK, "application/json", response);
}

answered reply_json(const request *r, json_t *value)
{
    char *text = json_dumps(value, JSON_COMPACT);
    json_decref(value);
    return reply_json_text(r, text);
}

answered reply_refusal(const request *r, unsigned status, const char *format, ...)
{
    char text[2048];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    return reply(r, status, "text/plain; charset=utf-8",
                 MHD_create_response_from_buffer(strlen(text), text, MHD_RESPMEM_MUST_COPY));
}

double form_number(form *f, const char *key, double least, double most)
{
    const double value = member_number(f->body, key);
    if (value >= least && value <= most)
        return value;
    if (!*f->fault)
        snprintf(f->fault, sizeof f->fault, "%s must be a number from %.10g to %.10g.", key, least,
                 most);
    return least;
}

int form_choice(form *f, const char *key, const char *const *names)
{
    for (int i = 0; names[i]; i++)
        if (strcmp(member_text(f->body, key), names[i]) == 0)
            return i;
    if (!*f->fault)
        snprintf(f->fault, sizeof f->fault, "%s must be a name such as %s.", key, names[0]);
    return 0;
}
