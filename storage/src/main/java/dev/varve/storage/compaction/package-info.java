/** Rewrites closed segments so that each key keeps only its latest record. */
@NullMarked
package dev.varve.storage.compaction;

import org.jspecify.annotations.NullMarked;
