/** Handlers that make, describe and delete topics. */
@NullMarked
package dev.varve.node.kafka.topics;

import org.jspecify.annotations.NullMarked;
