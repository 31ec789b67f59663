#include "models/detect_networks.h"

#include <stdlib.h>

#include "models/event_layers.h"

/* Without "hidden" they would be reached through the GOT, where aarch64 loses a local's offset. */
__asm__(".pushsection .rodata\n"
        "detect_weights: .incbin \"" DETECT_WEIGHTS "\"\n"
        "detect_weights_end:\n"
        ".popsection");
__attribute__((visibility("hidden"))) extern const char detect_weights[], detect_weights_end[];

iqf_status detect_networks_load(iqf_detect *detect)
{
    safetensors file;
    iqf_status status = safetensors_open(&file, detect_weights,
                                         (uintptr_t)detect_weights_end - (uintptr_t)detect_weights);
    if (status == IQF_OK)
        status = perceptron_read(&detect->plateau_network, &file, "plateau", PLATEAU_FEATURES);
    if (status == IQF_OK)
        status = perceptron_read(&detect->pair_network, &file, "pair", PAIR_FEATURES);
    safetensors_close(&file);
    return iqf_within(status, "detect's built-in networks");
}

void detect_networks_free(iqf_detect *detect)
{
    free((void *)detect->plateau_network.parameters);
    free((void *)detect->pair_network.parameters);
}
