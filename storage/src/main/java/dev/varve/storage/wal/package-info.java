/**
 * The write-ahead log, with which small appends to many segments share one fsync. Segments are written as they are
 * without it, and it is read only after a crash or a failed fsync.
 */
@NullMarked
package dev.varve.storage.wal;

import org.jspecify.annotations.NullMarked;
