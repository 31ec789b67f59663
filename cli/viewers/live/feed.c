#include "cli/viewers/live/feed.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/viewers/advice.h"

/* A log's rows come slowly, and have their own shelf so that a busy band cannot push them off. */
static const struct {
    const char *name;
    int64_t room;
    size_t longest;
} shelves[SHELVES] = {{"frames", 250, 8192}, {"events", 500, 2048}, {"rows", 3000, 1024}};

void feed_free(feed *f)
{
    for (int i = 0; i < SHELVES; i++) {
        for (int64_t n = 0; f->shelves[i].records && n < shelves[i].room; n++)
            free(f->shelves[i].records[n].text);
        free(f->shelves[i].records);
        f->shelves[i].records = NULL;
        f->shelves[i].count = 0;
    }
}

static bool shelve(feed *f, int shelf, const json_t *record)
{
    if (!f->shelves[shelf].records)
        f->shelves[shelf].records = calloc(shelves[shelf].room, sizeof(shelved));
    char *text =
        json_is_object(record) ? json_dumps(record, JSON_COMPACT | JSON_REAL_PRECISION(15)) : NULL;
    if (!f->shelves[shelf].records || !text || strlen(text) > shelves[shelf].longest) {
        free(text);
        return false;
    }
    shelved *place = &f->shelves[shelf].records[f->shelves[shelf].count++ % shelves[shelf].room];
    free(place->text);
    *place = (shelved){f->next++, text};
    return true;
}

void feed_add(void *self, const char *topic, json_t *record)
{
    feed *f = self;
    const json_t *event = json_object_get(record, "event");
    const double run = member_number(record, "run");
    const bool is_frame = strcmp(topic, "frame") == 0;
    if (isnan(run) || (!is_frame && strcmp(topic, "event") != 0)) {
        f->refused++;
        return;
    }
    if (run != f->run)
        feed_free(f);
    f->run = run;
    f->refused +=
        is_frame ? !shelve(f, FRAME_SHELF, record)
                 : !shelve(f, json_object_get(event, "beacon") ? ROW_SHELF : EVENT_SHELF, event);
}

static void write_shelf(FILE *out, const feed *f, int shelf, double first, bool is_stale)
{
    const int64_t room = shelves[shelf].room, count = is_stale ? 0 : f->shelves[shelf].count;
    const char *before = "";
    fprintf(out, ",\"%s\":[", shelves[shelf].name);
    for (int64_t n = count > room ? count - room : 0; n < count; n++) {
        const shelved *record = &f->shelves[shelf].records[n % room];
        if ((double)record->number >= first) {
            fputs(before, out);
            fputs(record->text, out);
            before = ",";
        }
    }
    fputc(']', out);
}

static json_t *describe_run(const feed *f, const subscriber *s)
{
    sentence advice = advise(s);
    for (char *c = advice.text; *c; c++) /* it may have been cut within a character */
        if (*c & 0x80)
            *c = '?';
    /* clang-format off */
    return json_pack("{s:s, s:s, s:I, s:I, s:O?, s:O?, s:O?, s:O?}",
        "state", run_state_names[subscriber_state(s)],
        "advice", advice.text,
        "next", (json_int_t)f->next,
        "dropped", (json_int_t)s->dropped + f->refused,
        "device", s->device,
        "graph", s->graph,
        "stages", s->stages,
        "run", s->run);
    /* clang-format on */
}

char *feed_write(const feed *f, const subscriber *s, double first)
{
    size_t size;
    char *text = NULL;
    json_t *run = describe_run(f, s);
    FILE *out = run ? open_memstream(&text, &size) : NULL;
    if (out) {
        /* A run's first records can come before its graph, and are kept back until then. */
        const bool is_stale = member_number(s->graph, "run") != f->run;
        if (is_stale)
            json_object_set_new(run, "next", json_integer(0));
        fputc('{', out);
        bool is_whole =
            json_dumpf(run, out, JSON_COMPACT | JSON_EMBED | JSON_REAL_PRECISION(15)) == 0;
        for (int shelf = 0; shelf < SHELVES; shelf++)
            write_shelf(out, f, shelf, first > (double)f->next ? 0 : first, is_stale);
        is_whole &= fputc('}', out) != EOF && !ferror(out);
        if (fclose(out) != 0 || !is_whole) {
            free(text);
            text = NULL;
        }
    }
    json_decref(run);
    return text;
}
