/* Runs a pipeline inside a program, and prints the strongest bin of each row of its spectrum.
 *
 *     cc embed.c $(pkg-config --cflags --libs iqflow) -o embed && ./embed RECORDING */
#include <iqflow.h>
#include <stdio.h>

static iqf_status print_peaks(void *user, const iqf_block *block)
{
    const iqf_stream *stream = block->stream;
    for (int64_t i = 0; i < block->count; i++) {
        const float *row = block->data + i * stream->channels * stream->bins;
        int64_t peak = 0;
        for (int64_t bin = 1; bin < stream->bins; bin++)
            peak = row[bin] > row[peak] ? bin : peak;
        printf("%.0f Hz at %.1f dBFS\n", stream->first_bin_hz + (double)peak * stream->bin_hz,
               row[peak]);
    }
    return IQF_OK;
}

int main(int argc, char **argv)
{
    iqf_pipeline *p = iqf_pipeline_create();
    const bool failed = !p || iqf_pipeline_set_input(p, argc > 1 ? argv[1] : "-") ||
                        iqf_pipeline_add_chain(p, "spectrum size=1000 average=100ms") ||
                        iqf_pipeline_add_receiver(p, NULL, print_peaks, NULL) ||
                        iqf_pipeline_run(p);
    if (failed)
        fprintf(stderr, "%s\n", iqf_last_error());
    iqf_pipeline_destroy(p);
    return failed;
}
