#include "cli/viewers/server.h"

#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#include "cli/terminal/stop_signals.h"
#include "cli/viewers/assets.h"
#include "cli/viewers/subscriber.h"

enum { MOST_CONNECTIONS = 64, IDLE_S = 10, HEAD_BYTES = 32 << 10, BODY_BYTES = 1 << 20 };
enum { TOO_LARGE = 413 }; /* whose name differs between releases of the library */
enum { TICK_MS = 100, TOKEN_DIGITS = 32, POSTS_A_SECOND = 30, POST_BURST = 120 };

typedef struct server {
    const listener *listener;
    const site *site;
    char token[TOKEN_DIGITS + 1];
    pthread_mutex_t lock; /* over the token bucket of posts */
    double posts_left, posted_at_s;
} server;

/* What has come of a request's body. */
typedef struct upload {
    size_t size, room;
    char text[];
} upload;

static const char *type_of(const char *path)
{
    static const char *const types[][2] = {{".html", "text/html; charset=utf-8"},
                                           {".css", "text/css; charset=utf-8"},
                                           {".js", "text/javascript; charset=utf-8"},
                                           {".svg", "image/svg+xml"}};
    for (size_t i = 0; i < sizeof types / sizeof *types; i++)
        if (strcmp(strrchr(path, '.'), types[i][0]) == 0)
            return types[i][1];
    return "application/octet-stream";
}

static const char *header(const request *r, const char *name)
{
    return MHD_lookup_connection_value(r->connection, MHD_HEADER_KIND, name);
}

/* It takes as long however much of the token is right. */
static bool has_token(const server *s, const request *r)
{
    const char *given = header(r, "X-Iqflow-Token");
    if (!given || strlen(given) != TOKEN_DIGITS)
        return false;
    int differences = 0;
    for (int i = 0; i < TOKEN_DIGITS; i++)
        differences |= given[i] ^ s->token[i];
    return differences == 0;
}

static bool may_post_now(server *s)
{
    pthread_mutex_lock(&s->lock);
    const double now_s = monotonic_seconds();
    s->posts_left = fmin(s->posts_left + (now_s - s->posted_at_s) * POSTS_A_SECOND, POST_BURST);
    s->posted_at_s = now_s;
    const bool may = s->posts_left >= 1;
    s->posts_left -= may;
    pthread_mutex_unlock(&s->lock);
    return may;
}

static answered await_body(void **state, size_t room)
{
    upload *body = *state = calloc(1, sizeof *body + room);
    if (body)
        body->room = room;
    return body ? MHD_YES : MHD_NO;
}

/* An answer that is given here, before any body is read, ends the connection. */
static answered admit(server *s, const request *r, const char *method, void **state)
{
    const char *host = header(r, "Host"), *length = header(r, "Content-Length");
    if (!listener_answers_to(s->listener, host))
        return reply_refusal(
            r, MHD_HTTP_FORBIDDEN,
            "This viewer does not go by that Host name. Start it with --allow-host NAME.");
    if (strcmp(method, "GET") == 0 || strcmp(method, "HEAD") == 0)
        return await_body(state, 0);
    if (strcmp(method, "POST") != 0 || !s->site->takes_posts)
        return reply_refusal(r, MHD_HTTP_METHOD_NOT_ALLOWED,
                             "This viewer does not take that method.");
    if (!listener_is_own_origin(s->listener, header(r, "Origin"), host))
        return reply_refusal(r, MHD_HTTP_FORBIDDEN, "Only the viewer's own page may ask for this.");
    if (!has_token(s, r))
        return reply_refusal(r, MHD_HTTP_FORBIDDEN,
                             "Open the whole address that iqflow printed, with its token.");
    double bytes;
    if (!length || !iqf_parse_number(length, &bytes) || bytes < 0 || bytes > BODY_BYTES)
        return reply_refusal(r, TOO_LARGE,
                             "A request must state its length, which is at most 1 MiB.");
    if (!may_post_now(s))
        return reply_refusal(r, MHD_HTTP_TOO_MANY_REQUESTS, "Requests are coming too fast.");
    return await_body(state, (size_t)bytes);
}

static answered follow_route(const server *s, request *r, const char *method, const char *path)
{
    const bool is_post = strcmp(method, "POST") == 0;
    for (const route *to = s->site->routes; to->path; to++) {
        if (strcmp(to->path, path) != 0 || strcmp(to->method, is_post ? "POST" : "GET") != 0)
            continue;
        return is_post && !json_is_object(r->body)
                   ? reply_refusal(r, MHD_HTTP_BAD_REQUEST, "The body must be a JSON object.")
                   : to->answer(s->site->user, r);
    }
    for (const asset *a = assets; a->path && !is_post; a++)
        if (strcmp(strcmp(path, "/") == 0 ? s->site->front_page : path, a->path) == 0)
            return reply(r, MHD_HTTP_OK, type_of(a->path),
                         MHD_create_response_from_buffer((size_t)(a->end - a->start),
                                                         (void *)a->start, MHD_RESPMEM_PERSISTENT));
    return reply_refusal(r, MHD_HTTP_NOT_FOUND, "There is no such page.");
}

static answered answer(void *user, struct MHD_Connection *connection, const char *path,
                       const char *method, const char *version, const char *part, size_t *part_size,
                       void **state)
{
    request r = {connection};
    upload *body = *state;
    if (!body)
        return admit(user, &r, method, state);
    if (*part_size > body->room - body->size)
        return MHD_NO;
    if (*part_size > 0) {
        memcpy(body->text + body->size, part, *part_size);
        body->size += *part_size;
        *part_size = 0;
        return MHD_YES;
    }
    json_t *parsed = json_loadb(body->text, body->size, 0, NULL);
    r.body = parsed;
    if (parsed) /* its run can take any time, and a listener reads no faster than it plays */
        MHD_set_connection_option(connection, MHD_CONNECTION_OPTION_TIMEOUT, 0u);
    const answered result = follow_route(user, &r, method, path);
    json_decref(parsed);
    return result;
}

static void end_request(void *user, struct MHD_Connection *connection, void **state,
                        enum MHD_RequestTerminationCode why)
{
    MHD_set_connection_option(connection, MHD_CONNECTION_OPTION_TIMEOUT, (unsigned)IDLE_S);
    free(*state);
}

static void wait_for_stop(const site *s)
{
    for (double end_s = INFINITY; monotonic_seconds() < end_s;) {
        if (s->wait)
            s->wait(s->user, TICK_MS);
        else
            usleep(1000 * TICK_MS);
        if (stop_was_signalled())
            end_s = fmin(end_s, monotonic_seconds() + s->linger_s);
    }
}

static bool make_token(server *s)
{
    unsigned long long bits[2];
    if (getrandom(bits, sizeof bits, 0) != sizeof bits)
        return false;
    snprintf(s->token, sizeof s->token, "%016llx%016llx", bits[0], bits[1]);
    return true;
}

int server_run(const listener *l, const site *served)
{
    server s = {l, served, .lock = PTHREAD_MUTEX_INITIALIZER};
    struct MHD_Daemon *daemon =
        !make_token(&s)
            ? NULL
            : MHD_start_daemon(MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD |
                                   MHD_USE_ITC,
                               0, NULL, NULL, answer, &s, MHD_OPTION_LISTEN_SOCKET, l->fd,
                               MHD_OPTION_CONNECTION_LIMIT, (unsigned)MOST_CONNECTIONS,
                               MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_S,
                               MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)HEAD_BYTES,
                               MHD_OPTION_NOTIFY_COMPLETED, end_request, NULL, MHD_OPTION_END);
    if (!daemon) {
        console_refuse("cannot start the page's server");
        return IQF_FAILED;
    }
    console_note("the page is at %s%s%s%s", l->url, served->takes_posts ? "?token=" : "",
                 served->takes_posts ? s.token : "",
                 l->is_loopback        ? ""
                 : served->takes_posts ? " (not encrypted, so keep to a network that you trust)"
                                       : ", for anyone who can reach that address");
    wait_for_stop(served);
    MHD_stop_daemon(daemon);
    return IQF_OK;
}
