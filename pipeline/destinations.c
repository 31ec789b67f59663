#include "pipeline/destinations.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Files are compared by inode, which sees through links and other spellings of a path. */
static bool same_file(const char *a, const char *b)
{
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

/* Splits off the folder, and returns the name within it. */
static const char *split_path(const char *path, char folder[PATH_MAX])
{
    const char *slash = strrchr(path, '/');
    int length = slash ? (int)(slash - path) : 0;
    while (length > 0 && path[length - 1] == '/')
        length--;
    text_format(folder, PATH_MAX, "%.*s", IQF_MAX(length, 1), slash ? path : ".");
    return slash ? slash + 1 : path;
}

static bool same_destination(const char *a, const char *b)
{
    struct stat about;
    if (stat(a, &about) == 0)
        return !S_ISCHR(about.st_mode) && same_file(a, b);
    char folder_a[PATH_MAX], folder_b[PATH_MAX];
    return strcmp(split_path(a, folder_a), split_path(b, folder_b)) == 0 &&
           (strcmp(folder_a, folder_b) == 0 || same_file(folder_a, folder_b));
}

static iqf_status check_new(const char *path, const char *new_folder)
{
    char folder[PATH_MAX];
    split_path(path, folder);
    if (access(folder, W_OK | X_OK) == 0)
        return IQF_OK;
    const int error = errno;
    const size_t length = strlen(folder);
    if (error == ENOENT && new_folder && strncmp(new_folder, folder, length) == 0 &&
        new_folder[length + strspn(new_folder + length, "/")] == '\0')
        return IQF_OK;
    return IQF_REFUSE("cannot write '%s': folder '%s': %s", path, folder, strerror(error));
}

static iqf_status check_one(const char *path, const text_list *read, const char *new_folder,
                            bool overwrite)
{
    struct stat about;
    if (stat(path, &about) != 0)
        return errno == ENOENT ? check_new(path, new_folder)
                               : IQF_REFUSE("cannot write '%s': %s", path, strerror(errno));
    if (S_ISDIR(about.st_mode))
        return IQF_REFUSE("cannot write '%s': it is a folder", path);
    for (size_t i = 0; i < read->count; i++)
        if (!S_ISCHR(about.st_mode) && same_file(path, read->items[i]))
            return IQF_REFUSE("'%s' is an input of this run, and is never overwritten", path);
    if (S_ISREG(about.st_mode) && !overwrite)
        return IQF_REFUSE("'%s' exists; give --overwrite to replace it", path);
    if (access(path, W_OK) != 0)
        return IQF_REFUSE("cannot write '%s': %s", path, strerror(errno));
    return IQF_OK;
}

iqf_status destinations_check(const text_list *written, const text_list *read,
                              const char *new_folder, bool overwrite)
{
    for (size_t i = 0; i < written->count; i++) {
        const char *path = written->items[i];
        IQF_TRY(check_one(path, read, new_folder, overwrite));
        for (size_t j = 0; j < i; j++)
            if (same_destination(path, written->items[j]))
                return IQF_REFUSE("two outputs would both write '%s'", path);
    }
    return IQF_OK;
}
