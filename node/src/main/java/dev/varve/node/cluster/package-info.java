/** The node as a member of its cluster: registering, replacing lost replicas, balancing leaders, and its health. */
@NullMarked
package dev.varve.node.cluster;

import org.jspecify.annotations.NullMarked;
