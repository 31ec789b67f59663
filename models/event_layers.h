/* The event network of a model file. docs/classifier.md gives the format. */
#ifndef IQF_EVENT_LAYERS_H
#define IQF_EVENT_LAYERS_H

#include "kernels/ops/event_network.h"
#include "kernels/ops/perceptron.h"
#include "models/safetensors.h"

/* `network` starts as zeros. Free it whether or not this succeeds. */
iqf_status event_layers_read(iqf_event_network *network, const safetensors *file, json_t *json,
                             int labels);
void event_layers_free(iqf_event_network *network);

/* From the dense layers NAME1, NAME2 and so on. Free its parameters whether or not this succeeds.
 */
iqf_status perceptron_read(iqf_perceptron *network, const safetensors *file, const char *name,
                           int inputs);

#endif
