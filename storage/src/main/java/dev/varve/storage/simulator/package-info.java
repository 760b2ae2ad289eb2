/** A disk in memory that crashes, loses power and rots as a seed decides. The simulator and the tests run logs on it. */
@NullMarked
package dev.varve.storage.simulator;

import org.jspecify.annotations.NullMarked;
