/** The file system behind an interface that tests can simulate, and the bounded cache of open files above it. */
@NullMarked
package dev.varve.storage.disk;

import org.jspecify.annotations.NullMarked;
