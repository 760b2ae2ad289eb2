/** Handlers for nodes, log directories, elections and reassignments. */
@NullMarked
package dev.varve.node.kafka.cluster;

import org.jspecify.annotations.NullMarked;
