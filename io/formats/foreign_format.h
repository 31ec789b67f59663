/* Formats that are recognised only to be refused. Any bytes pass for samples, so these would
 * otherwise be misread without a sign of trouble. */
#ifndef IQF_FOREIGN_FORMAT_H
#define IQF_FOREIGN_FORMAT_H

#include "base/status.h"

/* Refuses the input `called`, with a way to convert it, if its first bytes or the ending of `name`
 * belong to such a format. Up to FILE_TYPE_HEAD_SIZE bytes are of use. */
iqf_status foreign_format_check(const char *called, const char *name, const char *head,
                                size_t size);

#endif
