/* Serves a viewer's pages, with a thread for each connection. Anyone who knows its Host name may
 * GET. A POST must also bring the token that was printed, from the page's own Origin. */
#ifndef IQF_SERVER_H
#define IQF_SERVER_H

#include "cli/viewers/listener.h"
#include "cli/viewers/reply.h"

typedef struct route {
    const char *method, *path;
    answered (*answer)(void *user, const request *r);
} route;

typedef struct site {
    const char *front_page;
    const route *routes; /* ends with one that has no path */
    void *user;
    bool takes_posts;
    void (*wait)(void *user, long ms); /* the main thread's own work; or NULL */
    double linger_s;
} site;

/* Serves until a stop is signalled, and for `linger_s` more. It closes the listener's socket, and
 * gives an exit code. */
int server_run(const listener *l, const site *s);

#endif
