/**
 * The management plane: a Pekko Cluster through which any node asks the others about their replicas. Nothing that
 * clients or elections need ever waits for it.
 */
@NullMarked
package dev.varve.node.management;

import org.jspecify.annotations.NullMarked;
