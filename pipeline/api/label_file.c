#include "pipeline/api/label_file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/files.h"
#include "base/json_values.h"
#include "io/formats/sigmf/sigmf_meta.h"
#include "io/sinks/whole_file.h"

/* Our key for metadata whose samples SigMF cannot name: the input and options that read them. */
#define SOURCE_KEY "iqflow:source"
#define LABELS_ENDING ".labels" SIGMF_META

static const char *own_metadata(const label_file *f)
{
    const text_list *files = &f->input.info.files;
    for (size_t i = 0; i < files->count && f->input.name_count == 1; i++)
        if (text_ends_with(files->items[i], SIGMF_META))
            return files->items[i];
    return NULL;
}

static char *choose_path(const label_file *f, const char *folder)
{
    const char *own = own_metadata(f), *part = f->input.options.recording;
    if (own && !folder)
        return text_new("%s", own);
    const char *whole = own ? own : f->input.name;
    size_t end = strlen(whole) - (own ? strlen(SIGMF_META) : 0);
    while (end > 1 && whole[end - 1] == '/')
        end--;
    char *path = text_new("%.*s%s%s" LABELS_ENDING, (int)end, whole, part ? "." : "",
                          part ? basename(part) : "");
    if (!path || !folder)
        return path;
    char *placed = path_under(folder, basename(path));
    free(path);
    return placed;
}

static json_t *describe_source(const label_file *f)
{
    json_t *inputs = json_array(), *options = json_object();
    for (size_t i = 0; i < f->spec->inputs.count; i++) {
        const char *name = own_metadata(f) ? own_metadata(f) : f->spec->inputs.items[i];
        char *absolute = realpath(name, NULL);
        json_list_add(&inputs, json_text_or_null(absolute ? absolute : name));
        free(absolute);
    }
    const settings *given = &f->spec->input_options;
    for (size_t i = 0; i < given->count; i++)
        if (!text_equal(given->items[i].key, "swap-iq")) /* labels are of the samples as stored */
            json_object_set_new(options, given->items[i].key,
                                json_text_or_null(given->items[i].value));
    return json_pack("{s:o, s:o}", "input", inputs, "options", options);
}

/* Recordings of one name, from different folders, can meet in a folder of outputs. */
static iqf_status check_source(const label_file *f)
{
    const json_t *stated = json_object_get(json_object_get(f->document, "global"), SOURCE_KEY);
    json_t *ours = describe_source(f);
    const json_t *theirs = json_object_get(stated, "input");
    const char *first = json_string_value(json_array_get(theirs, 0));
    struct stat about;
    const bool is_another =
        first && stat(first, &about) == 0 && !json_equal(theirs, json_object_get(ours, "input"));
    json_decref(ours);
    return is_another
               ? IQF_REFUSE("'%s' holds the labels of '%s'; give another --out-dir", f->path, first)
               : IQF_OK;
}

static iqf_status read_document(label_file *f, const struct stat *about)
{
    text_format(f->version, sizeof f->version, "%lld-%lld.%ld", (long long)about->st_size,
                (long long)about->st_mtim.tv_sec, about->st_mtim.tv_nsec);
    char *text;
    size_t size;
    IQF_TRY(file_read_all(f->path, SIGMF_MAX_PARSED_BYTES / 4, &text, &size));
    const size_t mark = text_starts_with(text, "\xEF\xBB\xBF") ? 3 : 0;
    json_error_t error;
    f->document =
        json_loadb(text + mark, size - mark, JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL, &error);
    free(text);
    if (!f->document)
        return IQF_REFUSE("%s:%d: %s", f->path, error.line, error.text);
    const json_t *annotations = json_object_get(f->document, "annotations");
    if (!json_is_object(json_object_get(f->document, "global")) ||
        (annotations && !json_is_array(annotations)))
        return IQF_REFUSE("'%s' is not SigMF metadata", f->path);
    return check_source(f);
}

iqf_status label_file_open(label_file *f, const graph_spec *spec, const char *folder)
{
    f->spec = spec;
    IQF_TRY(input_open(&f->input, spec, 1));
    if (f->input.info.files.count == 0)
        return IQF_REFUSE("labels need a recording in a file, which '%s' is not", f->input.name);
    IQF_TRY(input_check_timing(&f->input));
    if (!(f->path = choose_path(f, folder)))
        return IQF_FAILED;
    struct stat about;
    if (stat(f->path, &about) == 0)
        IQF_TRY(read_document(f, &about));
    else if (errno != ENOENT)
        return IQF_FAIL("cannot read '%s': %s", f->path, strerror(errno));
    const json_t *found =
        f->document ? json_object_get(f->document, "annotations") : f->input.info.annotations;
    f->annotations = found ? json_deep_copy(found) : json_array();
    return f->annotations ? IQF_OK : IQF_FAIL("out of memory");
}

void label_file_close(label_file *f)
{
    json_decref(f->annotations);
    json_decref(f->document);
    free(f->path);
    input_close(&f->input);
}

/* The output of events as annotations describes a recording, so it is given no event. */
static iqf_status write_head(const label_file *f)
{
    const sink_type *type;
    IQF_TRY(sink_find(IQF_EVENTS, SIGMF_META, &type));
    void *state = iqf_calloc(1, type->state_size);
    text_list files = {0};
    const sink_request request = {f->path, f->path, .input = &f->input.info};
    iqf_status status = state ? type->plan(state, &request, &files) : IQF_FAILED;
    status = status == IQF_OK ? type->open(state) : status;
    status = status == IQF_OK ? type->finish(state) : status;
    if (state)
        type->release(state);
    free(state);
    text_list_free(&files);
    return status;
}

iqf_status label_file_create(label_file *f)
{
    struct stat about;
    if (lstat(f->path, &about) == 0)
        return IQF_REFUSE("'%s' is a link to nothing; remove it", f->path);
    IQF_TRY(write_head(f));
    if (stat(f->path, &about) != 0)
        return IQF_FAIL("cannot read '%s': %s", f->path, strerror(errno));
    IQF_TRY(read_document(f, &about));
    json_t *global = json_object_get(f->document, "global");
    if (!json_object_get(global, "core:dataset"))
        json_object_set_new(global, SOURCE_KEY, describe_source(f));
    return IQF_OK;
}

iqf_status label_file_write(label_file *f, json_t *annotations)
{
    if (json_object_set(f->document, "annotations", annotations) != 0)
        return IQF_FAIL("out of memory");
    /* Fifteen digits leave 0.1 as people wrote it, but only seventeen keep every number. */
    char *text = json_dumps(f->document, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
    json_t *reread = text ? json_loads(text, JSON_ALLOW_NUL, NULL) : NULL;
    if (!json_equal(reread, f->document)) {
        free(text);
        text = json_dumps(f->document, JSON_INDENT(2));
    }
    json_decref(reread);
    const iqf_status status =
        text ? whole_file_replace(f->path, whole_file_fill_text, text) : IQF_FAIL("out of memory");
    free(text);
    return status;
}
