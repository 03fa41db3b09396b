/* libarchive's zip reader finds its ciphers in these two tables, and only once it has a password,
 * which lutra never gives it. Empty ones keep a library of cryptography out of a static link: on
 * Debian that is Nettle, which is under the LGPL and probes the processor at every start. */
#ifdef LUTRA_NO_CIPHERS

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): libarchive's names */
void (*const __archive_cryptor[16])(void) = {0};
void (*const __archive_hmac[16])(void) = {0};
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

#else
typedef int NothingToAdd; /* C has no empty files */
#endif
