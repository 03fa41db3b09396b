/* What the core has done that a user may not expect. Any thread may post a notice, and the program
 * says each once. */
#pragma once

typedef enum { NOTICE_FORMULA, NOTICE_ROUNDED, NOTICE_TMPFS, NOTICE_COUNT } Notice;

void notice_post(Notice notice);

/* A bit for each that has been posted since the last call. */
unsigned notices_take(void);
