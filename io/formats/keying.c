#include "io/formats/keying.h"

#include <stddef.h>

const char *const keying_names[] = {"carrier", "cw", "fsk", "pi4", "ncdxf", NULL};
