/* Takes one tile through detect's steps, and stops wherever a network would be asked. So
 * models/train/tile_steps.py can train them on exactly what they will read. */
#include "kernels/survey/detect.h"

#include "kernels/cpu/block_op.h"
#include "kernels/loader/open_device.h"

typedef struct tile_steps {
    block_op block;
    survey survey;
    tile view;
    bool removes_dc;
} tile_steps;

#define EXPORTED __attribute__((visibility("default")))
#pragma GCC diagnostic ignored "-Wmissing-prototypes"

/* They last as long as the process. `window` has `size` values. Returns NULL if memory is short. */
EXPORTED tile_steps *tile_steps_open(int size, bool is_complex, const float *window,
                                     float neg_log_pfa)
{
    const iqf_input_spec in_spec = {{.scalar = IQF_F32, .is_complex = is_complex}, 1, 1};
    const iqf_detect options = {window, size, .span = 1, .neg_log_pfa = neg_log_pfa};
    const int longest = IQF_MAX(size, PREFIX_POINTS);
    iqf_device *device;
    iqf_op *op;
    if (device_open(&(device_request){"cpu", 1}, &device) != IQF_OK)
        return NULL;
    tile_steps *steps = cpu_op_create(sizeof *steps, device, &in_spec, "tile_steps", NULL, &op);
    if (!steps)
        return NULL;
    survey *s = &steps->survey;
    *s = survey_plan(&in_spec, &options, 0);
    s->options.removes_dc = &steps->removes_dc;
    const bool is_ready =
        iqf_device_allocate(device, s->space_bytes, &s->spaces) == IQF_OK &&
        iqf_device_allocate(device, tile_kept_floats(s) * sizeof(float), &s->kept) == IQF_OK &&
        iqf_device_allocate(device, tile_result_bytes(s), &s->results) == IQF_OK &&
        block_op_reserve(&steps->block, 2 * sizeof(complex32) * longest, longest) == IQF_OK;
    return is_ready ? steps : NULL;
}

/* The tile starts `size` samples into `samples`, which must outlast the other steps. Gives what the
 * plateau network reads, the opened floor and each frame's gain. */
EXPORTED void tile_steps_open_floor(tile_steps *steps, const float *samples, int count,
                                    bool removes_dc, float *view, float *floor, float *gains)
{
    survey *s = &steps->survey;
    const int size = s->options.size;
    const tile_batch batch = {{samples, count, count, .start = size}, 0, 1};
    const tile *t = &steps->view;
    complex32 *points = (complex32 *)steps->block.base.scratch[0];
    cooperative_fft fft = {points, points + size, &steps->block.plans};
    steps->removes_dc = removes_dc;
    steps->view = tile_of(s, &batch, 0);
    for (int frame = 0; frame < t->frames; frame++)
        transform_frame(t, frame, frame_start(s, &batch.work, 0, frame), &fft);
    begin_result(s, &batch.work, 0, t);
    open_floor(t);
    view_plateau(t, fft.plans, view);
    memcpy(floor, t->floor, t->bins * sizeof *floor);
    memcpy(gains, t->state->gain, t->frames * sizeof *gains);
}

/* `cap` is the plateau network's estimate over the floor's top, or 0 for no signal. Gives the floor
 * as it is used, and returns the number of boxes. */
EXPORTED int tile_steps_segment(tile_steps *steps, float cap, float margin, int gap, float bin_hz,
                                float *floor)
{
    const tile *t = &steps->view;
    steps->survey.options.margin = margin;
    steps->survey.options.gap = gap;
    steps->survey.options.bin_hz = bin_hz;
    t->state->cap = cap > 0 ? nearest_shelf(t, cap * t->state->top) : INFINITY;
    cap_floor(t);
    for (int round = 0; round < ROUNDS; round++)
        segment_tile(t, round);
    sum_areas(t);
    memcpy(floor, t->floor, t->bins * sizeof *floor);
    return t->state->found_count;
}

EXPORTED void tile_steps_boxes(const tile_steps *steps, box *boxes)
{
    for (int i = 0; i < steps->view.state->found_count; i++)
        boxes[i] = steps->view.found[i].box;
}

/* Gives the next round's pairs, and what the pair network reads of each. Returns their number. */
EXPORTED int tile_steps_pairs(const tile_steps *steps, box_pair *pairs, float *views)
{
    const int count = list_pairs(&steps->view);
    for (int64_t i = 0; i < count; i++)
        view_pair(&steps->view, pairs[i] = steps->view.pairs[i], views + i * PAIR_FEATURES);
    return count;
}

/* Takes those pairs with their answers. Gives each box's group, and returns the number of groups.
 */
EXPORTED int tile_steps_merge(const tile_steps *steps, const box_pair *pairs, int count,
                              int *groups)
{
    const tile *t = &steps->view;
    memcpy(t->pairs, pairs, count * sizeof *pairs);
    choose_parents(t);
    merge_groups(t);
    for (int group = 0; group < t->state->found_count; group++)
        for (int i = t->parents[group]; i >= 0; i = t->next_members[i])
            groups[i] = group;
    return t->state->found_count;
}
