/* One pass sums the energy of each tile. In a second, a tile of windows puts their energies
 * together as kernels/common/moving_sums.h says, in runs so short that floats suffice. */
#include "kernels/cpu/search/screen.h"

enum { TILE = SCREEN_TILE, RUN = LEAST_SCREENED_LENGTH, RUNS = TILE / RUN };

typedef struct screen_op {
    cpu_op base;
    screening *s;
    iqf_op *filter;
    float *run_energies;  /* [channels][tiles][RUNS] */
    float *tile_energies; /* [channels][tiles] */
    float *tile_floors;   /* the same, for cells of several tiles */
} screen_op;

SIMD_INLINE float sum_of(const float *values, int64_t count)
{
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int64_t i = 0; i < count; i++)
        sum += values[i];
    return sum;
}

SIMD_INLINE float highest_of(const float *values, int64_t count)
{
    float highest = 0;
#pragma omp simd reduction(max : highest)
    for (int64_t i = 0; i < count; i++)
        highest = values[i] > highest ? values[i] : highest;
    return highest;
}

/* It spoils twice as many floats after them. */
SIMD_INLINE void load_powers(const screen_op *op, const iqf_work *work, int channel, int64_t first,
                             int64_t count, float *powers)
{
    find_powers(cpu_load(&op->base, work, channel, work->start + first, count, powers + count),
                cpu_sample_width(&op->base), count, powers);
}

SIMD_CLONES static void sum_tile(const void *self, const iqf_work *work, int64_t task,
                                 float *scratch)
{
    const screen_op *op = self;
    float *runs = op->run_energies + task * RUNS;
    load_powers(op, work, (int)(task / op->s->tiles), task % op->s->tiles * TILE, TILE, scratch);
    for (int64_t r = 0; r < RUNS; r++)
        runs[r] = sum_of(scratch + r * RUN, RUN);
    op->tile_energies[task] = sum_of(runs, RUNS);
}

/* Of the runs from `first` to before `end`, counted through all the channels. */
SIMD_INLINE float energy_of_runs(const screen_op *op, int64_t first, int64_t end)
{
    const int64_t first_tile = iqf_ceil_div(first, RUNS), end_tile = end / RUNS;
    if (first_tile >= end_tile)
        return sum_of(op->run_energies + first, end - first);
    return sum_of(op->run_energies + first, first_tile * RUNS - first) +
           sum_of(op->tile_energies + first_tile, end_tile - first_tile) +
           sum_of(op->run_energies + end_tile * RUNS, end % RUNS);
}

/* The windows that start in one run. `entering` begins with the run in which the first one ends. */
SIMD_INLINE void sum_windows(const float *leaving, float core, const float *entering, int rest,
                             float *restrict energies)
{
    float prefixes[RUN], suffix = core + sum_of(entering, rest), prefix = 0;
    for (int i = 0; i < RUN; i++) {
        energies[RUN - 1 - i] = suffix += leaving[RUN - 1 - i];
        prefixes[i] = prefix;
        prefix += entering[rest + i];
    }
    for (int i = 0; i < RUN; i++)
        energies[i] += prefixes[i];
}

SIMD_CLONES static void bound_tile(const void *self, const iqf_work *work, int64_t task,
                                   float *scratch)
{
    const screen_op *op = self;
    const screening *s = op->s;
    const int channel = (int)(task / s->tiles), tile = (int)(task % s->tiles), first = tile * TILE;
    const int begin = IQF_MAX(s->first_whole - first, 0), end = IQF_MIN(s->end_whole - first, TILE);
    if (first >= s->count)
        return;
    float *energies = scratch, *leaving = energies + TILE, *entering = leaving + TILE;
    const int runs = s->length / RUN, rest = s->length % RUN;
    load_powers(op, work, channel, first, TILE, leaving);
    load_powers(op, work, channel, first + s->length - rest, TILE + rest, entering);
    for (int64_t r = 0; r < RUNS; r++)
        sum_windows(leaving + r * RUN,
                    energy_of_runs(op, task * RUNS + r + 1, task * RUNS + r + runs),
                    entering + r * RUN, rest, energies + r * RUN);

    const int before = IQF_MIN(s->error_tiles, tile);
    const float error = screening_error(sum_of(
        op->tile_energies + task - before, before + IQF_MIN(s->error_tiles + 1, s->tiles - tile)));
    const float *restrict sums = s->sums + 2 * (channel * s->stride + first);
    float *restrict uppers = s->scores + channel * s->stride + first, *restrict lowers = leaving;
    for (int i = 0; i < TILE && (begin > 0 || end < TILE); i++) {
        uppers[i] = PEAKS_NO_SCORE;
        lowers[i] = 0;
    }
#pragma omp simd
    for (int64_t i = begin; i < end; i++) {
        const float re = sums[2 * i], im = sums[2 * i + 1];
        const score_bounds bounds = screening_bounds(re * re + im * im, energies[i], error);
        uppers[i] = bounds.upper;
        lowers[i] = bounds.lower;
    }
    const int cell = 1 << s->cell_bits;
    if (cell > TILE)
        op->tile_floors[task] = highest_of(lowers, TILE);
    for (int i = 0; i < TILE && cell <= TILE; i += cell)
        screening_floors(s, channel)[(first + i) / cell] = highest_of(lowers + i, cell);
}

static void join_floors(const screen_op *op)
{
    const screening *s = op->s;
    const int64_t tiles = iqf_ceil_div(s->count, TILE), each = (1 << s->cell_bits) / TILE;
    for (int channel = 0; channel < op->base.in_spec.channels; channel++)
        for (int64_t first = 0; first < tiles; first += each)
            screening_floors(s, channel)[first / each] =
                highest_of(op->tile_floors + (int64_t)channel * s->tiles + first,
                           IQF_MIN(each, tiles - first));
}

SIMD_CLONES bool cpu_screening_must_score(const screening *s, int channel, int first, int count)
{
    const float highest = highest_of(s->scores + channel * s->stride + first, count);
    return highest > 0 && highest >= s->threshold &&
           highest >= screening_bar(s, channel, first, first + count - 1);
}

static iqf_status process(iqf_op *self, const iqf_work *work, iqf_cost *cost)
{
    const screen_op *op = (screen_op *)self;
    IQF_TRY(screening_begin(op->s, op->filter, &op->base.in_spec, work, cost));
    const int64_t tasks = (int64_t)op->s->tiles * op->base.in_spec.channels;
    cpu_op_run(&op->base, work, tasks, cost->flops, sum_tile);
    cpu_op_run(&op->base, work, tasks, cost->flops, bound_tile);
    if (1 << op->s->cell_bits > TILE)
        join_floors(op);
    return IQF_OK;
}

static void destroy(iqf_op *self)
{
    screen_op *op = (screen_op *)self;
    if (op->filter)
        op->filter->destroy(op->filter);
    free(op);
}

iqf_status cpu_screen_create(iqf_device *device, const iqf_input_spec *in_spec,
                             const iqf_correlate *correlate, screening *s, iqf_op **created)
{
    screen_op *op = cpu_op_create(sizeof *op, device, in_spec, "screen", process, created);
    if (!op)
        return IQF_FAILED;
    op->base.op.destroy = destroy;
    op->s = s;
    IQF_TRY(screening_plan(s, device, in_spec, correlate, &op->filter));
    const size_t bytes = screening_most_tiles(s) * in_spec->channels * sizeof(float);
    IQF_TRY(iqf_device_allocate(device, RUNS * bytes, &op->run_energies));
    IQF_TRY(iqf_device_allocate(device, bytes, &op->tile_energies));
    IQF_TRY(iqf_device_allocate(device, bytes, &op->tile_floors));
    return cpu_op_reserve(&op->base, INT64_MAX, 2 * TILE + 3 * (TILE + RUN));
}
