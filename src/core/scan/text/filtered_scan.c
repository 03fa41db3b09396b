/* Filters the chunks of a source on all cores, and then puts their rows end to end. */
#include <stdatomic.h>

#include "filter_chunk.h"
#include "lines.h"
#include "lutra/parallel.h"

/* Large chunks make a short outline, and small ones keep all cores busy. */
enum { LEAST_CHUNK = 1 << 17, MOST_CHUNK = 1 << 23, CHUNKS_WANTED = 32 };

typedef struct {
    ChunkBuffer tables[MAX_SIEVES + 1];
    size_t first_row; /* in the table that is being gathered */
    Tally tally;
} Chunk;

typedef struct {
    const ScanFilter *filter;
    uint32_t serial;
    Source *source;
    Range *ranges;
    Chunk *chunks;
    size_t chunk_count;
    atomic_size_t latest_rows[MAX_SIEVES + 1]; /* a guess for the next chunk */
} FilteredScan;

size_t filter_column_count(const ScanFilter *filter) {
    size_t count = 0;
    for (size_t i = 0; i <= filter->sieve_count; i++) {
        Sieve sieve = sieve_at(filter, i);
        count += columns_of(&sieve);
    }
    return count;
}

static void filter_task(void *context, size_t index) {
    FilteredScan *job = context;
    Range range = job->ranges[index];
    Chunk *chunk = &job->chunks[index];
    for (size_t i = 0; i <= job->filter->sieve_count; i++) {
        chunk->tables[i].expected = job->latest_rows[i] * 9 / 8;
    }
    chunk->tally = filter_chunk(job->filter, job->serial, job->source, range, chunk->tables);
    for (size_t i = 0; i < job->filter->sieve_count; i++) {
        job->latest_rows[i] = chunk->tables[i].count;
    }
    if (!job->filter->keeps_text && range.end - range.start >= MOST_CHUNK / 8) {
        source_set_aside(job->source, range);
    }
}

typedef struct {
    const FilteredScan *job;
    size_t table;
    Column *columns; /* NULL if the rows are only to be freed */
} Gathering;

static void gather_chunk(void *context, size_t index) {
    const Gathering *job = context;
    Chunk *chunk = &job->job->chunks[index];
    if (job->columns) {
        chunk_buffer_copy(&chunk->tables[job->table], job->columns, chunk->first_row);
    }
    chunk_buffer_free(&chunk->tables[job->table]);
}

/* Gives how many columns it has made, if it was given room for them. */
static size_t gather(const FilteredScan *job, size_t table, Column *columns) {
    Sieve sieve = sieve_at(job->filter, table);
    size_t rows = 0;
    for (Chunk *chunk = job->chunks; chunk < job->chunks + job->chunk_count; chunk++) {
        chunk->first_row = rows;
        rows += chunk->tables[table].count;
    }
    for (size_t i = 0; columns && i < columns_of(&sieve); i++) {
        Field field = column_at(job->filter->rule, &sieve, i);
        bool has_nulls = false;
        for (size_t chunk = 0; chunk < job->chunk_count; chunk++) {
            has_nulls = has_nulls || chunk_buffer_has_nulls(&job->chunks[chunk].tables[table], i);
        }
        columns[i] = column_new(field.type, field.width, rows, has_nulls);
        columns[i].source = field.type == TYPE_TEXT ? source_retain(job->source) : NULL;
    }
    parallel_for(job->chunk_count, gather_chunk, &(Gathering){job, table, columns});
    return columns_of(&sieve);
}

bool rule_scan_filtered(const ScanFilter *filter, Source *source, const Range *ranges,
                        size_t range_count, Column *columns, Tally *tally, Error *error) {
    static uint32_t serial;
    FilteredScan job = {filter, ++serial, .source = source};
    size_t bytes = range_count ? ranges[range_count - 1].end - ranges->start : 0;
    size_t chunk_bytes = min_size(max_size(bytes / CHUNKS_WANTED, LEAST_CHUNK), MOST_CHUNK);
    job.ranges = source_chunks(source, ranges, range_count, chunk_bytes, &job.chunk_count);
    job.chunks = memory_zeroed(job.chunk_count, sizeof(Chunk));
    parallel_try(job.chunk_count, filter_task, &job);
    *tally = (Tally){0};
    for (size_t i = 0; i < job.chunk_count; i++) {
        tally_add(tally, job.chunks[i].tally);
    }
    bool fits = tally->used <= MAX_ROWS;
    for (size_t table = 0, made = 0; table <= filter->sieve_count; table++) {
        made += gather(&job, table, fits ? columns + made : NULL);
    }
    memory_free(job.ranges);
    memory_free(job.chunks);
    return fits || error_set(error, "has more than %zu lines; split it", MAX_ROWS);
}
