/** {@code varve sim}: the shipped lessons, and a replay as text or as a page. */
@NullMarked
package dev.varve.cli.sim;

import org.jspecify.annotations.NullMarked;
