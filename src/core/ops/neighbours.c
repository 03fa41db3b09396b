/* Each chunk of the rows is linked on a core of its own, and then the chunks' ends are joined. */
#include "chunks.h"
#include "lutra/memory.h"
#include "lutra/ops.h"
#include "lutra/parallel.h"

/* A group's rows in a chunk, in the order of the walk, from 1. */
typedef struct {
    int32_t first, last;
} Ends;

typedef struct {
    const Column *groups;
    bool following;
    size_t chunks;
    Ends *ends;
    int32_t *neighbours;
} Linking;

static Ends *ends_of(const Linking *job, size_t chunk) {
    return job->ends + chunk * items_per_chunk(job->groups, sizeof(Ends));
}

static void link_chunk(void *context, size_t chunk) {
    Linking job = *(const Linking *)context;
    Range rows = chunk_rows(job.groups, job.chunks, chunk);
    const int32_t *groups = job.groups->cells;
    Ends *ends = ends_of(&job, chunk);
    for (size_t i = rows.start; i < rows.end; i++) {
        size_t row = job.following ? rows.start + rows.end - 1 - i : i;
        Ends *own = &ends[groups[row]];
        job.neighbours[row] = own->last ? own->last : NARROW_NULL;
        own->first = own->last ? own->first : (int32_t)row + 1;
        own->last = (int32_t)row + 1;
    }
}

Column rows_neighbouring(const Column *groups, bool following) {
    Column result = column_new_index(groups->count, groups->count);
    Linking job = {groups, following, chunks_for(groups), .neighbours = result.cells};
    job.ends = memory_zeroed(job.chunks * items_per_chunk(groups, sizeof(Ends)), sizeof(Ends));
    parallel_for(job.chunks, link_chunk, &job);
    Ends *so_far = ends_of(&job, following ? job.chunks - 1 : 0);
    for (size_t i = 1; i < job.chunks; i++) {
        const Ends *ends = ends_of(&job, following ? job.chunks - 1 - i : i);
        for (size_t group = 1; group <= groups->highest; group++) {
            if (ends[group].first && so_far[group].last) {
                job.neighbours[ends[group].first - 1] = so_far[group].last;
            }
            so_far[group].last = ends[group].first ? ends[group].last : so_far[group].last;
        }
    }
    memory_free(job.ends);
    return result;
}
