/* How much memory and how many CPUs this process may count on. */
#include <limits.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "lutra/memory.h"
#include "lutra/parallel.h"
#include "lutra/size.h"

/* The `nth` number of a file's first line, from 0. "max", -1 and a missing file are no limit. */
static size_t limit_in(const char *folder, const char *name, int nth) {
    char path[3 * PATH_MAX];
    char text[64] = "";
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    const char *word = file && fgets(text, sizeof text, file) ? text : NULL;
    if (file) {
        fclose(file);
    }
    word = word && nth > 0 ? strchr(word, ' ') : word;
    long long limit = word ? strtoll(word, NULL, 10) : 0;
    return limit > 0 ? (size_t)limit : SIZE_MAX;
}

/* Reads one control group's limit. `is_old` for version 1, which has a tree for each controller. */
typedef size_t Limit(const char *folder, bool is_old);

static size_t memory_limit(const char *folder, bool is_old) {
    return limit_in(folder, is_old ? "memory.limit_in_bytes" : "memory.max", 0);
}

static size_t cpu_limit(const char *folder, bool is_old) {
    size_t quota = limit_in(folder, is_old ? "cpu.cfs_quota_us" : "cpu.max", 0);
    if (quota == SIZE_MAX) {
        return SIZE_MAX;
    }
    size_t period = limit_in(folder, is_old ? "cpu.cfs_period_us" : "cpu.max", !is_old);
    return period == SIZE_MAX ? SIZE_MAX : (quota + period - 1) / period;
}

/* The least limit of a control group and those above it. `group` is cut down on the way. */
static size_t limit_of_group(const char *tree, char *group, Limit *limit) {
    size_t least = SIZE_MAX;
    for (char *end = group + strcspn(group, "\n"); end; end = strrchr(group, '/')) {
        char folder[2 * PATH_MAX];
        *end = '\0';
        snprintf(folder, sizeof folder, "/sys/fs/cgroup/%s%s", tree, group);
        least = min_size(least, limit(folder, *tree != '\0'));
    }
    return least;
}

/* `names` has commas between them. */
static bool is_among(const char *name, char *names) {
    char *rest;
    for (char *one = strtok_r(names, ",", &rest); one; one = strtok_r(NULL, ",", &rest)) {
        if (strcmp(one, name) == 0) {
            return true;
        }
    }
    return false;
}

/* A line is "NUMBER:CONTROLLERS:GROUP", and version 2 names no controllers. */
static size_t cgroup_limit(const char *controller, Limit *limit) {
    size_t least = SIZE_MAX;
    char line[PATH_MAX];
    FILE *groups = fopen("/proc/self/cgroup", "re");
    while (groups && fgets(line, sizeof line, groups)) {
        char *names = strchr(line, ':');
        char *group = names ? strchr(++names, ':') : NULL;
        if (!group) {
            continue;
        }
        *group++ = '\0';
        if (!*names) {
            least = min_size(least, limit_of_group("", group, limit));
        } else if (is_among(controller, names)) {
            least = min_size(least, limit_of_group(controller, group, limit));
        }
    }
    if (groups) {
        fclose(groups);
    }
    return least;
}

size_t cpus_allowed(void) {
    cpu_set_t cpus;
    int usable = sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? CPU_COUNT(&cpus) : 1;
    return min_size((size_t)usable, cgroup_limit("cpu", cpu_limit));
}

size_t memory_allowed(void) {
    struct rlimit data = {RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(RLIMIT_DATA, &data);
    size_t machine = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
    return min_size(min_size(machine, data.rlim_cur), cgroup_limit("memory", memory_limit));
}
