/** A simulated disk, ready-made batches and the seed of random tests, shared with the other modules' tests. */
@NullMarked
package dev.varve.storage.testing;

import org.jspecify.annotations.NullMarked;
