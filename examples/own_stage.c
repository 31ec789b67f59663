/* Puts a stage of its own between two of iqflow's: a median of three, which takes clicks out of an
 * envelope.
 *
 *     cc own_stage.c $(pkg-config --cflags --libs iqflow) -lm -o own_stage
 *     ./own_stage RECORDING envelope.npy */
#include <iqflow.h>
#include <math.h>
#include <stdio.h>

static iqf_status median_of_three(void *user, const iqf_stage_call *call)
{
    for (int64_t i = 0; i < call->count; i++) {
        const float *x = call->in + i;
        call->out[i] = fmaxf(fminf(x[0], x[1]), fminf(fmaxf(x[0], x[1]), x[2]));
    }
    return IQF_OK;
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        fputs("Usage: own_stage RECORDING OUTPUT\n", stderr);
        return 2;
    }
    iqf_pipeline *p = iqf_pipeline_create();
    const bool failed = !p || iqf_pipeline_set_input(p, argv[1]) ||
                        iqf_pipeline_add_chain(p, "magnitude") ||
                        iqf_pipeline_add_function(p, "median", NULL, 3, 1, median_of_three, NULL) ||
                        iqf_pipeline_add_chain(p, "resample down=2") ||
                        iqf_pipeline_add_output(p, NULL, NULL, argv[2]) || iqf_pipeline_run(p);
    if (failed)
        fprintf(stderr, "%s\n", iqf_last_error());
    iqf_pipeline_destroy(p);
    return failed;
}
