/* A file system for SQLite that holds one immutable file. sqlite3_deserialize would do, but it
 * refuses a database that is cut or in WAL mode. */
#include <stdio.h>

#include "lutra/database.h"

enum { HEADER_SIZE = 100, PAGE_SIZE_AT = 16, PAGE_COUNT_AT = 28, LARGEST_PAGE = 65536 };

typedef struct {
    sqlite3_file base;
    DatabaseFile *file;
} Handle;

/* The file that is being opened. */
static DatabaseFile *opening;

static int read_bytes(sqlite3_file *handle, void *into, int length, sqlite3_int64 offset) {
    DatabaseFile *file = ((Handle *)handle)->file;
    size_t size = (size_t)length;
    /* Zeros in place of the end of a page would be read as rows. */
    if ((size_t)offset + size > file->bytes.length || size > file->allowance) {
        return SQLITE_CORRUPT;
    }
    file->allowance -= size;
    memcpy(into, file->bytes.data + offset, size);
    return SQLITE_OK;
}

static size_t big_endian(const char *bytes, size_t length) {
    size_t number = 0;
    for (size_t i = 0; i < length; i++) {
        number = number << 8 | (uint8_t)bytes[i];
    }
    return number;
}

/* A cut file has the size that its header states, so that SQLite reads the pages that are there. */
static int tell_size(sqlite3_file *handle, sqlite3_int64 *size) {
    Text bytes = ((Handle *)handle)->file->bytes;
    size_t stated = 0;
    if (bytes.length >= HEADER_SIZE) {
        size_t page = big_endian(bytes.data + PAGE_SIZE_AT, 2);
        stated = (page == 1 ? LARGEST_PAGE : page) * big_endian(bytes.data + PAGE_COUNT_AT, 4);
    }
    *size = (sqlite3_int64)(stated > bytes.length ? stated : bytes.length);
    return SQLITE_OK;
}

static int close_file(sqlite3_file *handle) {
    (void)handle;
    return SQLITE_OK;
}

static int skip_lock(sqlite3_file *handle, int level) {
    (void)handle, (void)level;
    return SQLITE_OK;
}

static int skip_control(sqlite3_file *handle, int operation, void *argument) {
    (void)handle, (void)operation, (void)argument;
    return SQLITE_NOTFOUND;
}

/* SQLite looks for no journal of an immutable file, and never writes to it. */
static int tell_traits(sqlite3_file *handle) {
    (void)handle;
    return SQLITE_IOCAP_IMMUTABLE;
}

static int open_file(sqlite3_vfs *system, const char *name, sqlite3_file *handle, int flags,
                     int *granted) {
    static const sqlite3_io_methods methods = {.iVersion = 1,
                                               .xClose = close_file,
                                               .xRead = read_bytes,
                                               .xFileSize = tell_size,
                                               .xLock = skip_lock,
                                               .xUnlock = skip_lock,
                                               .xFileControl = skip_control,
                                               .xDeviceCharacteristics = tell_traits};
    (void)system, (void)name;
    if (!opening || !(flags & SQLITE_OPEN_MAIN_DB)) {
        handle->pMethods = NULL;
        return SQLITE_CANTOPEN;
    }
    *(Handle *)handle = (Handle){{&methods}, opening};
    if (granted) {
        *granted = SQLITE_OPEN_READONLY;
    }
    return SQLITE_OK;
}

static int keep_name(sqlite3_vfs *system, const char *name, int room, char *full) {
    (void)system;
    snprintf(full, (size_t)room, "%s", name);
    return SQLITE_OK;
}

sqlite3 *database_file_open(DatabaseFile *file, Error *error) {
    static sqlite3_vfs system;
    if (!system.zName) {
        system = *sqlite3_vfs_find(NULL); /* for the time of day */
        system.zName = "lutra";
        system.szOsFile = sizeof(Handle);
        system.xOpen = open_file;
        system.xFullPathname = keep_name;
        sqlite3_vfs_register(&system, false);
    }
    opening = file;
    sqlite3 *connection = sql_connect("source", SQLITE_OPEN_READONLY, system.zName, error);
    opening = NULL;
    return connection;
}
