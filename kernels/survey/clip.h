/* Keeps a signal's extracted samples with its event. */
#ifndef IQF_SURVEY_CLIP_H
#define IQF_SURVEY_CLIP_H

#include "kernels/survey/extraction.h"

TEAM void clip_signal(const iqf_clip *clip, const iqf_work *work, iqf_format format,
                      int sample_bytes, int number, extraction_space *space)
{
    iqf_queue *queue = (iqf_queue *)work->out;
    iqf_signal *signal = &signals_of(queue)[number];
    const extraction e =
        extraction_of(work, format, clip->rate_hz, &signals_of(work->signals)[number]);
    TEAM_ONE () {
        const int count = IQF_MIN(e.count, clip->longest);
        const int64_t at = (int64_t)count_up(&queue->clip_samples, count);
        const bool fits = at + count <= clip->room;
        *signal = signals_of(work->signals)[number];
        signal->clip_rate_hz = clip->rate_hz / e.step;
        signal->clip_at = fits ? (int)at : 0;
        signal->clip_length = fits ? count : 0;
        count_extraction(&e, signal->clip_length, sample_bytes, queue);
    }
    pair *clips = (pair *)(signals_of(queue) + work->out_stride);
    extract(&e, 0, signal->clip_length, clips + signal->clip_at, space);
}

#endif
