/** Kafka's API: the table of requests with the ACLs that each needs. The handlers are in the packages below. */
@NullMarked
package dev.varve.node.kafka;

import org.jspecify.annotations.NullMarked;
