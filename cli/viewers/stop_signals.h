/* Ctrl-C and SIGTERM, for commands that run until they are stopped. */
#ifndef IQF_STOP_SIGNALS_H
#define IQF_STOP_SIGNALS_H

#include <stdbool.h>

void stop_signals_catch(void);
bool stop_was_signalled(void);

#endif
