/* A recording's annotations in seconds and offsets from its centre, and changes to them. */
#ifndef IQF_LABELS_H
#define IQF_LABELS_H

#include "pipeline/api/label_file.h"

/* iqflow.h gives the fields. */
json_t *labels_describe(const label_file *f);
iqf_status labels_save(label_file *f, const char *version, const char *changes);

#endif
