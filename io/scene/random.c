#include "io/scene/random.h"

#include <math.h>

#include "io/scene/oscillator.h"

uint64_t random_key_from_text(uint64_t key, const char *text)
{
    for (; *text; text++)
        key = random_bits(key, (unsigned char)*text);
    return key;
}

/* Box and Muller's method: a uniform phase, and a power of -ln u. With 40 bits for u the tail is
 * true down to a probability of 1e-12, which matters to anyone who counts false alarms. */
void random_gaussians(stretch at, float rms, chunk *out)
{
    float power[CHUNK_SIZE];
    for (int i = 0; i < at.count; i++) {
        const uint64_t bits = random_bits(at.key, at.first + i);
        out->re[i] = 0x1p-24F * (float)(int32_t)(bits & 0xffffff);
        power[i] = -logf(0x1p-40F * (float)(int64_t)((bits >> 24) + 1));
    }
    oscillator_from_turns(out, at.count);
    for (int i = 0; i < at.count; i++) {
        const float radius = rms * sqrtf(power[i]);
        out->re[i] *= radius;
        out->im[i] *= radius;
    }
}
