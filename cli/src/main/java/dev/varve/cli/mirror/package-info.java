/** {@code varve mirror}, which copies a live cluster with its offsets and then takes its topics over. */
@NullMarked
package dev.varve.cli.mirror;

import org.jspecify.annotations.NullMarked;
