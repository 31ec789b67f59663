/* The page of a run: its feed, and for the run's own viewer, listening and tuning. */
#ifndef IQF_LIVE_SITE_H
#define IQF_LIVE_SITE_H

#include "cli/viewers/listener.h"
#include "cli/viewers/live/run_link.h"

/* Shows the run at `endpoint`, as server_run does. Without a `link`, the page changes nothing. */
int live_site_run(const listener *l, const char *endpoint, run_link *link, double linger_s);

#endif
