#include "cli/viewers/live/live_site.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/viewers/actions/audio_chain.h"
#include "cli/viewers/live/feed.h"
#include "cli/viewers/server.h"

/* A listener gets a tenth of the share that each of the run's threads does. */
enum { LISTENING_NICENESS = 10 };

typedef struct live_site {
    const arguments *arguments;
    run_link *link;
    pthread_mutex_t tuning_lock;

    pthread_mutex_t lock; /* over the rest */
    subscriber subscriber;
    feed feed;
    double freq_hz; /* these two are what the page has set: NaN and empty until then */
    char gain[LINK_GAIN_SIZE];
} live_site;

static answered send_feed(void *user, const request *r)
{
    live_site *s = user;
    const char *from = MHD_lookup_connection_value(r->connection, MHD_GET_ARGUMENT_KIND, "from");
    double first = 0;
    if (from && !iqf_parse_number(from, &first))
        return reply_refusal(r, MHD_HTTP_BAD_REQUEST,
                             "from must be a number: the last feed's next.");
    pthread_mutex_lock(&s->lock);
    char *text = feed_write(&s->feed, &s->subscriber, first);
    pthread_mutex_unlock(&s->lock);
    return reply_json_text(r, text);
}

/* The command that would start on the input as it is now. */
static char *describe_input(live_site *s, const char *chain, const char *ending)
{
    run_line line;
    run_line_start(&line);
    pthread_mutex_lock(&s->lock);
    const json_t *input = json_object_get(s->subscriber.graph, "input");
    const double freq_hz = isnan(s->freq_hz) ? member_number(input, "freq_hz") : s->freq_hz;
    const char *gain = *s->gain ? s->gain : member_text(input, "gain");
    run_line_add(&line, "%s", member_text(input, "name"));
    run_line_add_input_flags(
        &line, s->arguments,
        (const char *const[]){"rate", "freq", "gain", "tunable", "sweep", NULL});
    run_line_add_number(&line, "rate", member_number(input, "rate_hz"));
    if (!isnan(freq_hz))
        run_line_add_number(&line, "freq", freq_hz);
    if (*gain)
        run_line_add_flag(&line, "gain", gain);
    pthread_mutex_unlock(&s->lock);
    if (chain)
        run_line_add(&line, "%s", chain);
    char *text = run_line_text(&line, ending);
    run_line_free(&line);
    return text;
}

static answered send_audio(void *user, const request *r)
{
    live_site *s = user;
    form f = {r->body};
    child_job job = {.niceness = LISTENING_NICENESS};
    run_line_start(&job.line);
    const double rate_hz = run_link_tap(s->link, &job.line, &job.input);
    audio_chain_add(&job.line, &f, rate_hz);
    if (isnan(rate_hz) || *f.fault) {
        child_job_discard(&job);
        return isnan(rate_hz) ? reply_refusal(r, MHD_HTTP_CONFLICT, "No samples have come yet.")
                              : reply_fault(r, &f);
    }
    job.shown = describe_input(s, job.line.chain, "-o audio:");
    run_line_end_chain(&job.line);
    audio_chain_stream(&job.line, rate_hz);
    run_line_add_number(&job.line, "threads", 1);
    return child_run_reply(r, &job);
}

static answered tune(void *user, const request *r)
{
    live_site *s = user;
    form f = {r->body};
    const char *gain = member_text(r->body, "gain");
    const double freq_hz = *gain ? NAN : form_number(&f, "freq_hz", -1e12, 1e12);
    if (*f.fault)
        return reply_fault(r, &f);
    if (strlen(gain) >= LINK_GAIN_SIZE)
        return reply_refusal(r, MHD_HTTP_BAD_REQUEST, "That gain is too long.");
    char message[LINK_MESSAGE_SIZE];
    pthread_mutex_lock(&s->tuning_lock);
    const bool is_tuned = run_link_tune(s->link, freq_hz, gain, message);
    pthread_mutex_lock(&s->lock);
    if (is_tuned && *gain)
        snprintf(s->gain, sizeof s->gain, "%s", gain);
    else if (is_tuned)
        s->freq_hz = freq_hz;
    pthread_mutex_unlock(&s->lock);
    pthread_mutex_unlock(&s->tuning_lock);
    if (!is_tuned)
        return reply_refusal(r, MHD_HTTP_BAD_REQUEST, "iqflow: %s", message);
    char *command = describe_input(s, NULL, "--view");
    json_t *answer = json_pack("{s:s}", "command", command);
    free(command);
    return reply_json(r, answer);
}

static void take_records(void *user, long wait_ms)
{
    live_site *s = user;
    subscriber_wait(&s->subscriber, wait_ms);
    pthread_mutex_lock(&s->lock);
    subscriber_take(&s->subscriber, feed_add, &s->feed);
    pthread_mutex_unlock(&s->lock);
}

int live_site_run(const listener *l, const char *endpoint, run_link *link, double linger_s)
{
    static const route routes[] = {
        {"GET", "/feed", send_feed}, {"POST", "/audio", send_audio}, {"POST", "/tune", tune}, {0}};
    live_site s = {l->arguments, link, PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER,
                   .freq_hz = NAN};
    int code =
        subscriber_open(&s.subscriber, endpoint, (const char *const[]){"frame", "event", NULL});
    if (code == IQF_OK)
        code = server_run(l, &(site){"/index.html", routes, &s, link, take_records, linger_s});
    else
        close(l->fd);
    feed_free(&s.feed);
    subscriber_close(&s.subscriber);
    return code;
}
