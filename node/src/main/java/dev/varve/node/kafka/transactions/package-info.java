/** The handlers of Kafka's transaction APIs. */
@NullMarked
package dev.varve.node.kafka.transactions;

import org.jspecify.annotations.NullMarked;
