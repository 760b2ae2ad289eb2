/** The seam between storage and the file system, and the bounded cache of open files above it. */
@NullMarked
package dev.varve.storage.disk;

import org.jspecify.annotations.NullMarked;
