/* How much memory this process may count on. */
#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "lutra/memory.h"
#include "lutra/size.h"

/* The number in a file, if it holds one: "max" is no limit. */
static size_t limit_in(const char *path) {
    char text[32] = "";
    FILE *file = fopen(path, "re");
    size_t limit = file && fgets(text, sizeof text, file) ? strtoull(text, NULL, 10) : 0;
    if (file) {
        fclose(file);
    }
    return limit > 0 ? limit : SIZE_MAX;
}

/* The least limit of a control group and those above it. `group` is cut down on the way. */
static size_t limit_of_group(const char *root, char *group, const char *file) {
    size_t least = SIZE_MAX;
    for (char *end = group + strcspn(group, "\n"); end; end = strrchr(group, '/')) {
        char path[2 * PATH_MAX];
        *end = '\0';
        snprintf(path, sizeof path, "%s%s/%s", root, group, file);
        least = min_size(least, limit_in(path));
    }
    return least;
}

static size_t cgroup_limit(void) {
    size_t least = SIZE_MAX;
    char line[PATH_MAX];
    FILE *groups = fopen("/proc/self/cgroup", "re");
    while (groups && fgets(line, sizeof line, groups)) {
        char *old = strstr(line, ":memory:");
        if (old) {
            least =
                min_size(least, limit_of_group("/sys/fs/cgroup/memory", old + strlen(":memory:"),
                                               "memory.limit_in_bytes"));
        } else if (strncmp(line, "0::", 3) == 0) {
            least = min_size(least, limit_of_group("/sys/fs/cgroup", line + 3, "memory.max"));
        }
    }
    if (groups) {
        fclose(groups);
    }
    return least;
}

size_t memory_allowed(void) {
    struct rlimit data = {RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(RLIMIT_DATA, &data);
    size_t machine = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
    return min_size(min_size(machine, data.rlim_cur), cgroup_limit());
}
