#include "cli/viewers/listener.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { BACKLOG = 64, MOST_PORT = 65535 };

/* Splits HOST, HOST:PORT or [HOST]:PORT. The port is "" if there is none. */
static bool split(const char *address, char host[HOST_SIZE], const char **port)
{
    const bool has_brackets = *address == '[';
    const size_t length = strcspn(address + has_brackets, has_brackets ? "]" : ":");
    const char *rest = address + has_brackets + length;
    if (length == 0 || length >= HOST_SIZE || (has_brackets && *rest++ != ']') ||
        (*rest && *rest != ':'))
        return false;
    snprintf(host, HOST_SIZE, "%.*s", (int)length, address + has_brackets);
    *port = rest + (*rest == ':');
    return strlen(*port) <= 5 && strspn(*port, "0123456789") == strlen(*port) &&
           strtol(*port, NULL, 10) <= MOST_PORT;
}

/* Gives false if it is a name. */
static bool read_address(const char *host, bool *is_loopback)
{
    struct in_addr four;
    struct in6_addr six;
    if (inet_pton(AF_INET, host, &four) == 1)
        *is_loopback = ntohl(four.s_addr) >> 24 == IN_LOOPBACKNET;
    else if (inet_pton(AF_INET6, host, &six) == 1)
        *is_loopback = IN6_IS_ADDR_LOOPBACK(&six);
    else
        return false;
    return true;
}

static int bind_to(const struct addrinfo *address)
{
    const int yes = 1,
              fd = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0 ||
        (setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes) == 0 &&
         bind(fd, address->ai_addr, address->ai_addrlen) == 0 && listen(fd, BACKLOG) == 0))
        return fd;
    const int error = errno;
    close(fd);
    errno = error;
    return -1;
}

static void describe(listener *l)
{
    struct sockaddr_storage bound;
    socklen_t size = sizeof bound;
    char host[NI_MAXHOST] = "", port[8] = "";
    if (getsockname(l->fd, (struct sockaddr *)&bound, &size) == 0)
        getnameinfo((struct sockaddr *)&bound, size, host, sizeof host, port, sizeof port,
                    NI_NUMERICHOST | NI_NUMERICSERV);
    read_address(host, &l->is_loopback);
    snprintf(l->url, sizeof l->url, strchr(l->host, ':') ? "http://[%s]:%s/" : "http://%s:%s/",
             l->host, port);
}

int listener_open(listener *l, const arguments *a)
{
    const char *address = arguments_value(a, "listen"), *port;
    address = address ? address : "127.0.0.1:8080";
    *l = (listener){.arguments = a};
    if (!split(address, l->host, &port) || !*port)
        return console_refuse("listen is '%.80s', but must be HOST:PORT, such as 127.0.0.1:8080",
                              address);
    struct addrinfo *found;
    const int error =
        getaddrinfo(l->host, port, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (error)
        return console_refuse("cannot listen on '%s': %s", address, gai_strerror(error));
    l->fd = bind_to(found);
    const int cause = errno;
    freeaddrinfo(found);
    if (l->fd < 0)
        return console_refuse("cannot listen on '%s': %s; give another --listen", address,
                              strerror(cause));
    describe(l);
    return IQF_OK;
}

static bool is_this_machine(const char *host)
{
    char name[HOST_SIZE] = "";
    gethostname(name, sizeof name - 1);
    const size_t length = strlen(name);
    return strncasecmp(host, name, length) == 0 &&
           (!host[length] || strcasecmp(host + length, ".local") == 0);
}

static bool is_allowed(const listener *l, const char *host)
{
    const arguments *a = l->arguments;
    for (const given_flag *g = a->flags; g < a->flags + a->flag_count; g++)
        if (strcmp(g->flag->name, "allow-host") == 0 && strcasecmp(g->value, host) == 0)
            return true;
    return false;
}

bool listener_is_own_origin(const listener *l, const char *origin, const char *host_header)
{
    const char *address = origin ? strstr(origin, "://") : NULL, *port;
    char host[HOST_SIZE];
    if (!address || strncmp(origin, "http", 4) != 0 || !split(address + 3, host, &port))
        return false;
    return strcasecmp(address + 3, host_header) == 0 || is_allowed(l, host);
}

/* Any port will do, since a tunnel may change it. */
bool listener_answers_to(const listener *l, const char *host_header)
{
    char host[HOST_SIZE];
    const char *port;
    bool is_loopback;
    if (!host_header || !split(host_header, host, &port))
        return false;
    if (is_allowed(l, host))
        return true;
    if (read_address(host, &is_loopback))
        return is_loopback || !l->is_loopback;
    return strcasecmp(host, "localhost") == 0 || strcasecmp(host, l->host) == 0 ||
           (!l->is_loopback && is_this_machine(host));
}
