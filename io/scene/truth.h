/* What a scene holds, as SigMF annotations. */
#ifndef IQF_SCENE_TRUTH_H
#define IQF_SCENE_TRUTH_H

#include <jansson.h>

#include "io/scene/scene.h"

enum { MAX_SCENE_ANNOTATIONS = 20000 };

/* Appends one annotation a burst to the array, in order of time, and warns of any left out at the
 * limit. Their edges are absolute unless `freq_hz` is NaN. */
iqf_status scene_annotate(const scene *self, double freq_hz, json_t *annotations);

#endif
