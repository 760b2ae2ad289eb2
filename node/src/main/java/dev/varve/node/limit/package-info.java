/** The sizes of a node's memory limits, their sum, and which limits have been reached, for operators to see. */
@NullMarked
package dev.varve.node.limit;

import org.jspecify.annotations.NullMarked;
