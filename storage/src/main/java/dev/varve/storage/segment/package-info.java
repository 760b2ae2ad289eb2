/** One segment: its {@code .log} file, its two sparse indexes, and its metadata file. */
@NullMarked
package dev.varve.storage.segment;

import org.jspecify.annotations.NullMarked;
