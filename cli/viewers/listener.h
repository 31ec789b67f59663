/* The socket on which the page is served, and the names by which it may be asked for. */
#ifndef IQF_LISTENER_H
#define IQF_LISTENER_H

#include <stdbool.h>

#include "cli/terminal/arguments.h"

enum { HOST_SIZE = 256 };

typedef struct listener {
    int fd;
    bool is_loopback;
    char host[HOST_SIZE]; /* as it was typed, without brackets */
    char url[HOST_SIZE + 32];
    const arguments *arguments; /* for their --allow-host */
} listener;

/* clang-format off */
#define LISTENER_FLAGS                                                                             \
    {"listen", 0, "HOST:PORT", "The address to serve the page on, by default 127.0.0.1:8080."},    \
    {"allow-host", 0, "NAME", "Accept this further host name in requests, as behind a proxy."}
/* clang-format on */

/* Gives an exit code. After a success the caller owns `fd`. */
int listener_open(listener *l, const arguments *a);

/* A page from elsewhere can make its own name lead here, but its requests then carry that name. */
bool listener_answers_to(const listener *l, const char *host_header);

/* Whether a request comes from this viewer's own page, or from it behind a proxy that is allowed.
 */
bool listener_is_own_origin(const listener *l, const char *origin, const char *host_header);

#endif
