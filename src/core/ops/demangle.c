/* A mangled name may refer back to its own parts, so a few hundred bytes can stand for terabytes of
 * text, or for years of work that prints nothing. libiberty cannot be asked to stop, but it keeps
 * its state on the stack. So we jump out of it: from its callback when the text is too long, and
 * from a timer of CPU time when it is too slow. */
#include "lutra/demangle.h"

#include <demangle.h>
#include <safe-ctype.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/time.h>

enum { LONGEST_NAME = 1 << 14 };

/* A real name takes a few microseconds. A column may take 2 s, and 0.1 ms more for each name. */
enum { TICK_MICROSECONDS = 20000, TICKS_OF_NAME = 5, TICKS_OF_COLUMN = 100, NAMES_PER_TICK = 200 };

/* libiberty's two demanglers may be linked into any program, but its table of characters is under
 * the plain LGPL. This one has the classes that they ask for, so the linker leaves that one out. */
__extension__ const unsigned short _sch_istable[256] = { // NOLINT(bugprone-reserved-identifier)
    ['0' ... '9'] = _sch_isdigit,
    ['A' ... 'Z'] = _sch_isupper,
    ['a' ... 'z'] = _sch_islower};

typedef struct {
    char mangled[LONGEST_NAME + 1];
    char plain[LONGEST_NAME];
    size_t length; /* of `plain`; more than it holds, if it has overflowed */
} Name;

static sigjmp_buf give_up;
static volatile sig_atomic_t ticks;
static _Thread_local volatile sig_atomic_t last_tick; /* 0 outside libiberty */

static void on_tick(int number) {
    (void)number;
    ticks++;
    if (last_tick && ticks >= last_tick) {
        siglongjmp(give_up, 1);
    }
}

static void add(Name *name, Text part) {
    if (name->length + part.length <= LONGEST_NAME) {
        memcpy(name->plain + name->length, part.data, part.length);
    }
    name->length += part.length;
}

static void add_cpp(const char *part, size_t length, void *context) {
    Name *name = context;
    add(name, (Text){part, length});
    if (name->length > LONGEST_NAME) {
        siglongjmp(give_up, 1);
    }
}

/* A longer part may be a Unicode identifier, whose memory libiberty has yet to free. */
static void add_rust(const char *part, size_t length, void *context) {
    if (length == 1) {
        add_cpp(part, length, context);
    } else if (length > 1) {
        add(context, (Text){part, length});
    }
}

/* Rust comes first, since its older names are also valid in C++. */
static bool run_demanglers(Name *name) {
    name->length = 0;
    if (rust_demangle_callback(name->mangled, 0, add_rust, name)) {
        return true;
    }
    name->length = 0;
    return cplus_demangle_v3_callback(name->mangled, DMGL_PARAMS | DMGL_ANSI, add_cpp, name);
}

static bool run_in_time(Name *name) {
    if (sigsetjmp(give_up, 0)) {
        last_tick = 0;
        return false;
    }
    last_tick = ticks + TICKS_OF_NAME;
    bool succeeded = run_demanglers(name);
    last_tick = 0;
    return succeeded;
}

static bool may_be_mangled(Text text) {
    return text.length > 2 && text.length <= LONGEST_NAME && text.data[0] == '_' &&
           (text.data[1] == 'Z' || text.data[1] == 'R') && !memchr(text.data, 0, text.length);
}

/* The linker's suffix, such as @plt or @@GLIBCXX_3.4, is kept. */
static Text demangled(Text text, Name *name) {
    const char *end = text.data + text.length;
    const char *at = memchr(text.data, '@', text.length);
    Text suffix = text_between(at ? at : end, end);
    memcpy(name->mangled, text.data, text.length);
    name->mangled[text.length - suffix.length] = 0;
    if (!run_in_time(name) || name->length == 0) {
        return text;
    }
    add(name, suffix);
    return name->length <= LONGEST_NAME ? (Text){name->plain, name->length} : text;
}

static void tick_every(suseconds_t microseconds) {
    struct timeval interval = {0, microseconds};
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){interval, interval}, NULL);
}

Column column_demangled(const Column *names) {
    Column result = column_of_type(TYPE_SYMBOL, names->count);
    size_t most_ticks = TICKS_OF_COLUMN + names->count / NAMES_PER_TICK;
    struct sigaction action = {.sa_handler = on_tick, .sa_flags = SA_NODEFER | SA_RESTART};
    sigaction(SIGVTALRM, &action, NULL);
    ticks = 0;
    tick_every(TICK_MICROSECONDS);
    Name name;
    for (size_t row = 0; row < names->count; row++) {
        int64_t cell;
        Symbol symbol = NARROW_NULL;
        if (column_get(names, row, &cell)) {
            Text text = cell_text(names->type, names->source, cell);
            bool is_tried = may_be_mangled(text) && (size_t)ticks < most_ticks;
            symbol = symbol_intern(is_tried ? demangled(text, &name) : text);
        }
        column_write_small(&result, row, 1, &symbol);
    }
    tick_every(0);
    return result;
}
