/** What retention needs from a node: its directories' budgets, and the offsets of the groups that hold records. */
@NullMarked
package dev.varve.node.retention;

import org.jspecify.annotations.NullMarked;
