/** Checks that a node opens the data directories that earlier releases wrote, which are in {@code resources/formats}. */
@NullMarked
package dev.varve.it.formats;

import org.jspecify.annotations.NullMarked;
