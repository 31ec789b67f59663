#include "cli/viewers/recording/saving.h"

#include <libgen.h>
#include <limits.h>
#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/viewers/actions/audio_chain.h"

enum { SIGMF, IQ_WAV, AUDIO_WAV };
enum { LONGEST_NAME = 200 };

static pthread_mutex_t labels_lock = PTHREAD_MUTEX_INITIALIZER;

/* It must be neither a path, a flag, an address nor a pattern. */
static bool is_plain_name(const char *name)
{
    for (const unsigned char *c = (const unsigned char *)name; *c; c++)
        if (*c < ' ')
            return false;
    return *name && !strchr(".-", *name) && !strpbrk(name, "/:{}") && strlen(name) <= LONGEST_NAME;
}

static void find_folder(const recording *of, char folder[PATH_MAX])
{
    const char *given = arguments_value(of->arguments, "out-dir"), *input = of->arguments->words[0];
    char copy[PATH_MAX];
    snprintf(copy, sizeof copy, "%s", strncmp(input, "scene:", 6) == 0 ? input + 6 : input);
    snprintf(folder, PATH_MAX, "%s", given ? given : dirname(copy));
}

/* A link could lead out of the folder, so only a regular file is ever replaced, and neither the
 * recording nor its labels. */
static unsigned check_target(const recording *of, const char *path, bool overwrites)
{
    struct stat about, input;
    for (int i = 0; i < of->arguments->word_count; i++)
        if (stat(path, &about) == 0 && stat(of->arguments->words[i], &input) == 0 &&
            about.st_dev == input.st_dev && about.st_ino == input.st_ino)
            return MHD_HTTP_FORBIDDEN;
    if (strstr(path, ".labels.sigmf-meta"))
        return MHD_HTTP_FORBIDDEN;
    return lstat(path, &about) != 0  ? MHD_HTTP_OK
           : !S_ISREG(about.st_mode) ? MHD_HTTP_FORBIDDEN
           : overwrites              ? MHD_HTTP_OK
                                     : MHD_HTTP_CONFLICT;
}

static void describe_export(const recording *of, form *f, int kind, child_job *job)
{
    const double samples = recording_start_job(of, f, INFINITY, job);
    if (kind == AUDIO_WAV)
        audio_chain_add(&job->line, f, of->rate_hz);
    else
        recording_add_band(of, f, 1, samples / 256, &job->line);
    run_line_end_chain(&job->line);
    if (kind == AUDIO_WAV)
        run_line_add_flag(&job->line, "out-format", "rs16");
    if (arguments_value(of->arguments, "device"))
        run_line_add_flag(&job->line, "device", arguments_value(of->arguments, "device"));
    if (form_is_set(f, "overwrite"))
        run_line_add_flag(&job->line, "overwrite", NULL);
}

answered save_selection(void *user, const request *r)
{
    static const char *const kinds[] = {"sigmf", "wav", "audio", NULL};
    form f = {r->body};
    const char *name = member_text(r->body, "name");
    if (!is_plain_name(name))
        return reply_refusal(r, MHD_HTTP_BAD_REQUEST,
                             "A name has 1 to %d bytes, none of / : { or }, and no . or - first.",
                             LONGEST_NAME);
    char folder[PATH_MAX];
    find_folder(user, folder);
    const int kind = form_choice(&f, "kind", kinds);
    const char *const endings[] = {kind == SIGMF ? ".sigmf-meta" : ".wav",
                                   kind == SIGMF ? ".sigmf-data" : NULL, NULL};
    char path[2 * PATH_MAX], existing[2 * PATH_MAX] = "";
    for (const char *const *ending = endings; *ending; ending++) {
        snprintf(path, sizeof path, "%s/%s%s", folder, name, *ending);
        const unsigned status = check_target(user, path, form_is_set(&f, "overwrite"));
        if (status == MHD_HTTP_FORBIDDEN)
            return reply_refusal(r, status,
                                 "%s is the recording, a file of labels or no regular file; choose "
                                 "another name.",
                                 path);
        if (status == MHD_HTTP_CONFLICT)
            snprintf(existing, sizeof existing, "%s", path);
    }
    if (*existing)
        return reply_refusal(r, MHD_HTTP_CONFLICT, "%s exists.", existing);
    child_job job = {.saves = true};
    describe_export(user, &f, kind, &job);
    if (strcmp(folder, ".") != 0)
        run_line_add_flag(&job.line, "out-dir", folder);
    run_line_add(&job.line, "-o");
    run_line_add(&job.line, "%s%s", name, *endings);
    job.shown = run_line_text(&job.line, "");
    return recording_reply(r, &f, &job);
}

/* `changes`, unless it is NULL, is saved first. */
static answered reply_labels(const recording *of, const request *r, const char *changes)
{
    const char *folder = arguments_value(of->arguments, "out-dir");
    iqf_pipeline *pipeline = recording_pipeline(of);
    iqf_status status = pipeline ? IQF_OK : IQF_FAILED;
    char *text = NULL;
    pthread_mutex_lock(&labels_lock);
    if (status == IQF_OK && changes)
        status =
            iqf_pipeline_save_labels(pipeline, folder, member_text(r->body, "version"), changes);
    if (status == IQF_OK)
        status = iqf_pipeline_describe_labels(pipeline, folder, &text);
    pthread_mutex_unlock(&labels_lock);
    iqf_pipeline_destroy(pipeline);
    return status == IQF_OK
               ? reply_json_text(r, text)
               : reply_refusal(r, MHD_HTTP_BAD_REQUEST, "iqflow: %s", iqf_last_error());
}

answered send_labels(void *user, const request *r)
{
    return reply_labels(user, r, NULL);
}

answered save_labels(void *user, const request *r)
{
    if (*member_text(r->body, "version") && !form_is_set(&(form){r->body}, "overwrite"))
        return reply_refusal(r, MHD_HTTP_CONFLICT, "The file of labels exists.");
    char *changes = json_dumps(json_object_get(r->body, "changes"), 0);
    const answered result = reply_labels(user, r, changes ? changes : "");
    free(changes);
    return result;
}
