/** A simulated disk and ready-made batches, shared with the other modules' tests. */
@NullMarked
package dev.varve.storage.testing;

import org.jspecify.annotations.NullMarked;
