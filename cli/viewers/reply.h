/* A request to a viewer, its fields, and the ways of answering it. */
#ifndef IQF_REPLY_H
#define IQF_REPLY_H

#include <microhttpd.h>

#include "cli/terminal/console.h"

typedef enum MHD_Result answered;

typedef struct request {
    struct MHD_Connection *connection;
    const json_t *body; /* of a POST */
} request;

/* Each takes what it is to send, which is NULL if memory was short. */
answered reply(const request *r, unsigned status, const char *type, struct MHD_Response *response);
answered reply_json_text(const request *r, char *text);
answered reply_json(const request *r, json_t *value);

answered reply_refusal(const request *r, unsigned status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Reads the fields of a body one after another, and keeps the first fault. */
typedef struct form {
    const json_t *body;
    char fault[160];
} form;

/* After a fault, these give `least`. A choice is an index in `names`, which ends with NULL. */
double form_number(form *f, const char *key, double least, double most);
int form_choice(form *f, const char *key, const char *const *names);

static inline bool form_is_set(const form *f, const char *key)
{
    return json_is_true(json_object_get(f->body, key));
}

static inline answered reply_fault(const request *r, const form *f)
{
    return reply_refusal(r, MHD_HTTP_BAD_REQUEST, "%s", f->fault);
}

#endif
