/** {@code varve dev}: a cluster of processes on this machine. */
@NullMarked
package dev.varve.cli.dev;

import org.jspecify.annotations.NullMarked;
