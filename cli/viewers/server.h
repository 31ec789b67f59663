/* Serves the page and its feed, from one thread. */
#ifndef IQF_SERVER_H
#define IQF_SERVER_H

#include "cli/viewers/listener.h"

/* Shows the run at `endpoint` until a stop is signalled, and for `linger_s` more. It closes the
 * listener's socket, and gives an exit code. */
int server_run(const listener *l, const char *endpoint, double linger_s);

#endif
