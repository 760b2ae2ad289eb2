/**
 * How any node asks the others about their replicas and faults: over the peer link, or over the management plane, a
 * Pekko Cluster that an injected cut leaves up. Nothing that clients or elections need ever waits for either.
 */
@NullMarked
package dev.varve.node.management;

import org.jspecify.annotations.NullMarked;
