/* Sifts the chunks of a source on all cores, and then puts their rows end to end. */
#include <stdatomic.h>

#include "lines.h"
#include "lutra/parallel.h"
#include "sifter.h"

/* Large chunks make a short outline, and small ones keep all cores busy. */
enum { LEAST_CHUNK = 1 << 17, MOST_CHUNK = 1 << 22, CHUNKS_WANTED = 32 };

typedef struct {
    Tray tables[MAX_SIEVES + 1];
    size_t first_row; /* in the table that is being gathered */
    Tally tally;
} Chunk;

typedef struct {
    const Sifting *sifting;
    uint32_t serial;
    Source *source;
    Range *ranges;
    Chunk *chunks;
    size_t chunk_count;
    atomic_size_t latest_rows[MAX_SIEVES + 1]; /* a guess for the next chunk */
} Sift;

size_t sifted_column_count(const Sifting *sifting) {
    size_t count = 0;
    for (size_t i = 0; i <= sifting->sieve_count; i++) {
        Sieve sieve = sieve_at(sifting, i);
        count += columns_of(&sieve);
    }
    return count;
}

static void sift_task(void *context, size_t index) {
    Sift *sift = context;
    Range range = sift->ranges[index];
    Chunk *chunk = &sift->chunks[index];
    for (size_t i = 0; i <= sift->sifting->sieve_count; i++) {
        chunk->tables[i].expected = sift->latest_rows[i] * 9 / 8;
    }
    chunk->tally = sift_chunk(sift->sifting, sift->serial, sift->source, range, chunk->tables);
    for (size_t i = 0; i < sift->sifting->sieve_count; i++) {
        sift->latest_rows[i] = chunk->tables[i].count;
    }
    if (!sift->sifting->keeps_text && range.end - range.start >= MOST_CHUNK / 4) {
        source_set_aside(sift->source, range);
    }
}

typedef struct {
    const Sift *sift;
    size_t table;
    Column *columns; /* NULL if the rows are only to be freed */
} Gathering;

static void gather_chunk(void *context, size_t index) {
    const Gathering *job = context;
    Chunk *chunk = &job->sift->chunks[index];
    if (job->columns) {
        tray_copy(&chunk->tables[job->table], job->columns, chunk->first_row);
    }
    tray_free(&chunk->tables[job->table]);
}

/* Gives how many columns it has made, if it was given room for them. */
static size_t gather(const Sift *sift, size_t table, Column *columns) {
    Sieve sieve = sieve_at(sift->sifting, table);
    size_t rows = 0;
    for (Chunk *chunk = sift->chunks; chunk < sift->chunks + sift->chunk_count; chunk++) {
        chunk->first_row = rows;
        rows += chunk->tables[table].count;
    }
    for (size_t i = 0; columns && i < columns_of(&sieve); i++) {
        Field field = column_at(sift->sifting->rule, &sieve, i);
        bool has_nulls = false;
        for (size_t chunk = 0; chunk < sift->chunk_count; chunk++) {
            has_nulls = has_nulls || tray_has_nulls(&sift->chunks[chunk].tables[table], i);
        }
        columns[i] = column_new(field.type, field.width, rows, has_nulls);
        columns[i].source = field.type == TYPE_TEXT ? source_retain(sift->source) : NULL;
    }
    parallel_for(sift->chunk_count, gather_chunk, &(Gathering){sift, table, columns});
    return columns_of(&sieve);
}

bool rule_sift(const Sifting *sifting, Source *source, const Range *ranges, size_t range_count,
               Column *columns, Tally *tally, Error *error) {
    static uint32_t serial;
    Sift sift = {sifting, ++serial, .source = source};
    size_t bytes = range_count ? ranges[range_count - 1].end - ranges->start : 0;
    size_t chunk_bytes = min_size(max_size(bytes / CHUNKS_WANTED, LEAST_CHUNK), MOST_CHUNK);
    sift.ranges = source_chunks(source, ranges, range_count, chunk_bytes, &sift.chunk_count);
    sift.chunks = memory_zeroed(sift.chunk_count, sizeof(Chunk));
    parallel_try(sift.chunk_count, sift_task, &sift);
    *tally = (Tally){0};
    for (size_t i = 0; i < sift.chunk_count; i++) {
        tally_add(tally, sift.chunks[i].tally);
    }
    bool fits = tally->used <= MAX_ROWS;
    for (size_t table = 0, made = 0; table <= sifting->sieve_count; table++) {
        made += gather(&sift, table, fits ? columns + made : NULL);
    }
    memory_free(sift.ranges);
    memory_free(sift.chunks);
    return fits || error_set(error, "has more than %zu lines; split it", MAX_ROWS);
}
