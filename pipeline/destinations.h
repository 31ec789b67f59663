/* The check that a run's files can be written and will destroy nothing. */
#ifndef IQF_DESTINATIONS_H
#define IQF_DESTINATIONS_H

#include "base/text.h"

/* `written` are the files to be created and `read` those that the run depends on. `folder`, or
 * NULL, will be created before any is opened, as will the folders within it. */
iqf_status destinations_check(const text_list *written, const text_list *read, const char *folder,
                              bool overwrite);

#endif
