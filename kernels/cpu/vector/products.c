/* The sums of products that filters and correlation are made of, and the mixer. */
#include <math.h>

#include "kernels/cpu/vector/lanes.h"

enum { TERMS = 256 }; /* in one subtotal */
enum { PAIRS = LANES / 2 };

/* Eight vectors of outputs stay in registers while the taps pass over them: enough independent
 * sums to keep two multiply-add units busy. */
void OF_WIDTH(slide)(const float *x, const float *taps, int length, int spacing, int64_t count,
                     float *y)
{
    enum { VECTORS = 8 };
    for (int64_t j = 0; j < count; j += (int64_t)VECTORS * LANES) {
        floats *out = (floats *)(y + j);
        for (int first = 0; first < length; first += TERMS) {
            const int end = IQF_MIN(first + TERMS, length);
            floats sum[VECTORS] = {{0}};
            for (int k = first; k < end; k++) {
                const floats *in = (const floats *)(x + j + (int64_t)k * spacing);
                for (int v = 0; v < VECTORS; v++)
                    sum[v] += taps[k] * in[v];
            }
            for (int v = 0; v < VECTORS; v++) {
                if (first)
                    sum[v] += out[v];
                out[v] = sum[v];
            }
        }
    }
}

/* Adds to `total` the products of each window, lane by lane. */
INLINE void add_windows(const float *x, int64_t hop, const float *taps, int64_t length, int windows,
                        bool is_complex, floats *total)
{
    for (int64_t first = 0; first < length; first += (int64_t)TERMS * LANES) {
        const int64_t end = IQF_MIN(first + (int64_t)TERMS * LANES, length);
        floats real[DOT_WINDOWS] = {{0}}, imaginary[DOT_WINDOWS] = {{0}};
        for (int64_t k = first; k < end; k += LANES) {
            UNROLLED_FOR (int w = 0; w < windows; w++) {
                const floats in = load(x + w * hop + k);
                real[w] += load(taps + k) * in;
                if (is_complex)
                    imaginary[w] += load(taps + length + k) * in;
            }
        }
        UNROLLED_FOR (int w = 0; w < windows; w++) {
            if (is_complex)
                real[w] += times_j(imaginary[w]);
            total[w] += real[w];
        }
    }
}

#define EVERY_OTHER_PAIR(i, first) ((i) / 2 * 4 + 2 * (first) + (i) % 2)

/* The sums of neighbouring pairs: those of `a`, and then those of `b`. */
INLINE floats add_neighbours(floats a, floats b)
{
    return SHUFFLE(a, b, EVERY_OTHER_PAIR, 0) + SHUFFLE(a, b, EVERY_OTHER_PAIR, 1);
}

INLINE void dot_windows(const float *x, int64_t hop, const float *taps, int64_t length,
                        bool is_complex, int64_t count, float *y)
{
    const int windows = is_complex && REGISTERS == 16 ? DOT_WINDOWS / 2 : DOT_WINDOWS;
    for (int64_t i = 0; i < count; i += windows) {
        floats t[DOT_WINDOWS] = {{0}};
        add_windows(x + i * hop, hop, taps, length, windows, is_complex, t);
        UNROLLED_FOR (int merged = 2; merged <= PAIRS; merged *= 2)
            UNROLLED_FOR (ptrdiff_t w = 0; w < windows / merged; w++)
                t[w] = add_neighbours(t[2 * w], t[2 * w + 1]);
        UNROLLED_FOR (ptrdiff_t w = 0; w < windows / PAIRS; w++)
            store(y + 2 * i + w * LANES, t[w]);
    }
}

void OF_WIDTH(dot)(const float *x, int64_t hop, const float *taps, int64_t length, int64_t count,
                   float *y)
{
    dot_windows(x, hop, taps, length, false, count, y);
}

void OF_WIDTH(dot_complex)(const float *x, int64_t hop, const float *taps, int64_t length,
                           int64_t count, float *y)
{
    dot_windows(x, hop, taps, length, true, count, y);
}

void OF_WIDTH(dot_once)(const float *x, const float *taps, int64_t length, float sums[2])
{
    floats t = {0};
    add_windows(x, 0, taps, length, 1, false, &t);
    UNROLLED_FOR (int merged = 2; merged <= PAIRS; merged *= 2)
        t = add_neighbours(t, t);
    sums[0] = t[0];
    sums[1] = t[1];
}

INLINE void fold_vectors(const float *x, const float *taps, int64_t spacing, int depth, int vectors,
                         float *out)
{
    floats sum[4] = {{0}};
    for (int64_t k = 0; k < depth * spacing; k += spacing)
        for (int v = 0; v < vectors; v++)
            sum[v] += ((const floats *)(taps + k))[v] * ((const floats *)(x + k))[v];
    for (int v = 0; v < vectors; v++)
        ((floats *)out)[v] = sum[v];
}

void OF_WIDTH(fold)(const float *x, const float *taps, int64_t spacing, int depth, int64_t count,
                    float *out)
{
    int64_t i = 0;
    for (; i + (int64_t)4 * LANES <= count; i += (int64_t)4 * LANES)
        fold_vectors(x + i, taps + i, spacing, depth, 4, out + i);
    for (; i < count && count >= LANES; i += LANES) {
        const int64_t first = IQF_MIN(i, count - LANES);
        fold_vectors(x + first, taps + first, spacing, depth, 1, out + first);
    }
    for (; i < count; i++) {
        float sum = 0;
        for (int64_t k = i; k < depth * spacing; k += spacing)
            sum += taps[k] * x[k];
        out[i] = sum;
    }
}

typedef struct phasor {
    double re, im;
} phasor;

static phasor phasor_of(uint64_t phase)
{
    const double angle = -2 * M_PI * 0x1p-64 * (double)(int64_t)phase;
    return (phasor){cos(angle), sin(angle)};
}

INLINE phasor turned(phasor a, phasor by)
{
    return (phasor){a.re * by.re - a.im * by.im, a.re * by.im + a.im * by.re};
}

/* The phasor starts from the exact integer phase in each call, so no error builds up. It steps a
 * vector at a time, and each lane adds its own turn. */
void OF_WIDTH(mix)(uint64_t phase, uint64_t step, int64_t count, float *y)
{
    const phasor each = phasor_of(step);
    phasor w = phasor_of(phase), stride = {1, 0};
    floats lanes = {0};
    for (int i = 0; i < LANES; i += 2, stride = turned(stride, each)) {
        lanes[i] = (float)stride.re;
        lanes[i + 1] = (float)stride.im;
    }
    for (; count >= PAIRS; count -= PAIRS, y += LANES, w = turned(w, stride))
        store(y, pairs_times((float)w.re * lanes + (float)w.im * times_j(lanes), load(y)));
    for (; count > 0; count--, y += 2, w = turned(w, each)) {
        const phasor product = turned((phasor){y[0], y[1]}, w);
        y[0] = (float)product.re;
        y[1] = (float)product.im;
    }
}
