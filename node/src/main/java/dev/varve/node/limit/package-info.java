/** Records which of a node's limits are reached, for {@code varve cluster status}, the log and the metrics. */
@NullMarked
package dev.varve.node.limit;

import org.jspecify.annotations.NullMarked;
