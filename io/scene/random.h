/* Random numbers without state: value n of a sequence is a hash of the sequence's key and n.
 * No signal can then disturb another, and a symbol can be asked for twice. */
#ifndef IQF_SCENE_RANDOM_H
#define IQF_SCENE_RANDOM_H

#include "io/scene/chunk.h"

/* Output `index` of the SplitMix64 generator seeded with `key`. It also serves as a new key. */
static inline uint64_t random_bits(uint64_t key, int64_t index)
{
    uint64_t z = key + ((uint64_t)index + 1) * 0x9e3779b97f4a7c15U;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9U;
    z = (z ^ (z >> 27)) * 0x94d049bb133111ebU;
    return z ^ (z >> 31);
}

/* A key that depends on `key` and on every byte of `text`. */
uint64_t random_key_from_text(uint64_t key, const char *text);

/* White complex Gaussian noise of this rms amplitude. */
void random_gaussians(stretch at, float rms, chunk *out);

#endif
