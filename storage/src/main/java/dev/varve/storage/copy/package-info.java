/**
 * Copying a partition of another cluster with its offsets, and comparing the copy with its source. Mirrors, backups and
 * restores share it. It does no I/O.
 */
@NullMarked
package dev.varve.storage.copy;

import org.jspecify.annotations.NullMarked;
