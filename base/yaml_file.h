/* YAML files of options: libyaml's document, with messages that give the file and line. */
#ifndef IQF_YAML_FILE_H
#define IQF_YAML_FILE_H

#include <yaml.h>

#include "base/options.h"

typedef struct yaml_file {
    const char *path;
    yaml_document_t document;
    yaml_node_t *root; /* a mapping */
} yaml_file;

/* `path` must outlive the file. Call yaml_file_close only after a success. */
iqf_status yaml_file_open(yaml_file *file, const char *path);
void yaml_file_close(yaml_file *file);

/* Passes `status` on. If it is a failure, its message gains the prefix "PATH:LINE: ". */
iqf_status yaml_file_at(const yaml_file *file, const yaml_node_t *node, iqf_status status);

/* The text of a scalar, or NULL for any other node. */
const char *yaml_file_text(const yaml_node_t *node);

/* The value of `key` in a mapping, or NULL. Keys ignore letter case. */
yaml_node_t *yaml_file_get(yaml_file *file, const yaml_node_t *mapping, const char *key);

/* The list under `key`: its node (NULL when the key is absent or empty) and its length. */
iqf_status yaml_file_list(yaml_file *file, const yaml_node_t *mapping, const char *key,
                          yaml_node_t **list, size_t *count);
yaml_node_t *yaml_file_item(yaml_file *file, const yaml_node_t *list, size_t index);

/* Refuses a mapping with a repeated key, or with one that is not among `keys` (NULL-terminated). */
iqf_status yaml_file_check_keys(yaml_file *file, const yaml_node_t *mapping,
                                const char *const *keys, const char *what);

/* Copies a mapping into `set`, except the keys in `skip` (NULL-terminated, or NULL). A list of
 * scalars becomes a list with semicolons, and a key that appears twice is refused. Where `table`
 * (or NULL) marks a key as OPTION_FILE, its value is taken as relative to the YAML file. */
iqf_status yaml_file_settings(yaml_file *file, const yaml_node_t *mapping, const char *const *skip,
                              const option_spec *table, settings *set);

#endif
