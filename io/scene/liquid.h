/* liquid-dsp, under the names that it has had since 1.4. Ubuntu 22.04 and Debian 11 have 1.3.2. */
#ifndef IQF_SCENE_LIQUID_H
#define IQF_SCENE_LIQUID_H

#include <complex.h>
#include <liquid/liquid.h>

#ifndef LIQUID_VERSION_MAJOR /* with which the number is a cast that #if cannot read */
#if LIQUID_VERSION_NUMBER < 1004000
#define modemcf modem
#define modemcf_create modem_create
#define modemcf_destroy modem_destroy
#define modemcf_get_bps modem_get_bps
#define modemcf_modulate modem_modulate
#define liquid_blackmanharris blackmanharris
#endif
#endif

#endif
