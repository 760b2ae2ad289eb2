/** One segment: its {@code .log} file, its two sparse indexes, and its sidecar of facts. */
@NullMarked
package dev.varve.storage.segment;

import org.jspecify.annotations.NullMarked;
