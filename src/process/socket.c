/* TCP sockets that only this machine can reach. Only `readable` and `send` wait. */
#include <errno.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#include "process.h"

#define SOCKET_CLASS "lutra.socket"

enum { SOCKET_FLAGS = SOCK_CLOEXEC | SOCK_NONBLOCK };

static int *push_socket(lua_State *L) {
    int *handle = push_object(L, SOCKET_CLASS, sizeof *handle);
    *handle = -1;
    return handle;
}

static int check_socket(lua_State *L, int index) {
    const int *handle = luaL_checkudata(L, index, SOCKET_CLASS);
    luaL_argcheck(L, *handle >= 0, index, "closed socket");
    return *handle;
}

static int close_socket(lua_State *L) {
    int *handle = luaL_checkudata(L, 1, SOCKET_CLASS);
    if (*handle >= 0) {
        close(*handle);
    }
    *handle = -1;
    return 0;
}

/* Listens on a port of 127.0.0.1, or for 0 on any free one. Gives the socket and its port. */
static int listen_on_loopback(lua_State *L) {
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)check_size(L, 1, UINT16_MAX)),
                                  .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    int *handle = push_socket(L);
    *handle = socket(AF_INET, SOCK_STREAM | SOCKET_FLAGS, 0);
    if (*handle < 0 || setsockopt(*handle, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) < 0 ||
        bind(*handle, (struct sockaddr *)&address, size) < 0 || listen(*handle, SOMAXCONN) < 0 ||
        getsockname(*handle, (struct sockaddr *)&address, &size) < 0) {
        return luaL_fileresult(L, 0, NULL);
    }
    lua_pushinteger(L, ntohs(address.sin_port));
    return 2;
}

static int accept_connection(lua_State *L) {
    int listener = check_socket(L, 1);
    int *handle = push_socket(L);
    *handle = accept4(listener, NULL, NULL, SOCKET_FLAGS);
    return *handle < 0 ? luaL_fileresult(L, 0, NULL) : 1;
}

/* The bytes that have arrived, which may be none; nil once the connection has ended. */
static int receive_bytes(lua_State *L) {
    char bytes[4096];
    ssize_t count = recv(check_socket(L, 1), bytes, sizeof bytes, 0);
    if (count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR)) {
        return 0;
    }
    lua_pushlstring(L, bytes, count < 0 ? 0 : (size_t)count);
    return 1;
}

/* Gives whether all was sent. It gives up if the peer takes nothing for that many milliseconds. */
static int send_bytes(lua_State *L) {
    struct pollfd peer = {.fd = check_socket(L, 1), .events = POLLOUT};
    Text rest = check_text(L, 2);
    int patience = (int)check_size(L, 3, INT32_MAX);
    while (rest.length > 0 && poll(&peer, 1, patience) > 0) {
        ssize_t count = send(peer.fd, rest.data, rest.length, MSG_NOSIGNAL);
        if (count >= 0) {
            rest = text_between(rest.data + count, rest.data + rest.length);
        } else if (errno != EAGAIN) {
            break;
        }
    }
    check_interrupt(L);
    lua_pushboolean(L, rest.length == 0);
    return 1;
}

static int64_t milliseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* Waits up to some milliseconds for a list of sockets. Gives those that have something to receive
 * or to accept, and how long it waited. */
static int readable(lua_State *L) {
    luaL_checktype(L, 1, LUA_TTABLE);
    int patience = (int)check_size(L, 2, INT32_MAX);
    size_t count = lua_rawlen(L, 1);
    struct pollfd *watched = push_scratch(L, count, sizeof *watched);
    for (size_t i = 0; i < count; i++) {
        lua_rawgeti(L, 1, (lua_Integer)i + 1);
        watched[i] = (struct pollfd){.fd = check_socket(L, -1), .events = POLLIN};
        lua_pop(L, 1);
    }
    int64_t start = milliseconds();
    poll(watched, count, patience);
    check_interrupt(L);
    lua_newtable(L);
    for (size_t i = 0; i < count; i++) {
        if (watched[i].revents) {
            lua_rawgeti(L, 1, (lua_Integer)i + 1);
            lua_rawseti(L, -2, (lua_Integer)lua_rawlen(L, -2) + 1);
        }
    }
    lua_pushinteger(L, milliseconds() - start);
    return 2;
}

void bind_socket(lua_State *L) {
    static const luaL_Reg methods[] = {{"accept", accept_connection},
                                       {"receive", receive_bytes},
                                       {"send", send_bytes},
                                       {"close", close_socket},
                                       {"__close", close_socket},
                                       {"__gc", close_socket},
                                       {NULL, NULL}};
    static const luaL_Reg functions[] = {
        {"listen", listen_on_loopback}, {"readable", readable}, {NULL, NULL}};
    define_class(L, SOCKET_CLASS, methods);
    luaL_setfuncs(L, functions, 0);
}
