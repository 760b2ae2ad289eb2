/** The cluster's topics and nodes, as every node folds them from the committed metadata events. */
@NullMarked
package dev.varve.node.metadata;

import org.jspecify.annotations.NullMarked;
