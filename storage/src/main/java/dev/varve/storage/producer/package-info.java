/** What a log remembers of idempotent producers, so that a retried batch is written only once. */
@NullMarked
package dev.varve.storage.producer;

import org.jspecify.annotations.NullMarked;
