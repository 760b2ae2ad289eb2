/** The {@code varve} command. */
@NullMarked
package dev.varve.node.cli;

import org.jspecify.annotations.NullMarked;
