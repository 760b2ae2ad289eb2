/** Kafka's record batch format (magic 2): reading it in place, checking it, and stamping it. */
@NullMarked
package dev.varve.storage.batch;

import org.jspecify.annotations.NullMarked;
