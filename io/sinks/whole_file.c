#include "io/sinks/whole_file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"

iqf_status whole_file_fill_text(void *text, output_file *file)
{
    output_text(file, text);
    output_text(file, "\n");
    return IQF_OK;
}

static iqf_status write_draft(output_file *file, const char *draft, const char *path,
                              whole_file_filler *fill, void *user)
{
    struct stat about;
    IQF_TRY(output_open(file, draft));
    file->path = path; /* for messages */
    if (stat(path, &about) == 0)
        (void)fchmod(file->fd, about.st_mode & ACCESSPERMS); /* not every file system has modes */
    IQF_TRY(fill(user, file));
    IQF_TRY(output_commit(file));
    return disk_sync_now(file->fd, path);
}

/* The draft is .NAME.new, beside the file that a link leads to. */
iqf_status whole_file_replace(const char *path, whole_file_filler *fill, void *user)
{
    char real[PATH_MAX], draft[PATH_MAX];
    if (!realpath(path, real))
        text_format(real, sizeof real, "%s", path);
    const char *slash = strrchr(real, '/'), *name = slash ? slash + 1 : real;
    text_format(draft, sizeof draft, "%.*s.%.250s.new", (int)(name - real), real, name);
    output_file *file = iqf_calloc(1, sizeof *file);
    if (!file)
        return IQF_FAILED;
    iqf_status status = write_draft(file, draft, path, fill, user);
    if (status == IQF_OK && rename(draft, real) != 0)
        status = IQF_FAIL("cannot write '%s': %s", path, strerror(errno));
    if (status != IQF_OK && file->path)
        unlink(draft);
    output_abandon(file);
    free(file);
    return status == IQF_OK ? output_sync_entry(real) : status;
}

/* It takes a new file in the same folder, and a rename, which a mount point does not allow. */
bool whole_file_can_replace(const char *path)
{
    char real[PATH_MAX];
    struct statx about;
    if (strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0)
        return false;
    if (statx(AT_FDCWD, path, 0, STATX_TYPE, &about) != 0)
        return errno == ENOENT;
    return S_ISREG(about.stx_mode) && !(about.stx_attributes & STATX_ATTR_MOUNT_ROOT) &&
           realpath(path, real) && access(dirname(real), W_OK) == 0;
}

iqf_status whole_file_open(file_sink *sink, whole_file_filler *fill_empty)
{
    IQF_TRY(file_sink_open(sink));
    if (!whole_file_can_replace(sink->request.target))
        return IQF_OK;
    IQF_TRY(fill_empty(sink, &sink->file));
    return file_sink_finish(sink);
}

iqf_status whole_file_refresh(file_sink *sink, whole_file_filler *fill)
{
    return sink->file.path ? IQF_OK : whole_file_replace(sink->request.target, fill, sink);
}

iqf_status whole_file_finish(file_sink *sink, whole_file_filler *fill)
{
    if (!sink->file.path)
        return whole_file_refresh(sink, fill);
    IQF_TRY(fill(sink, &sink->file));
    return file_sink_finish(sink);
}
