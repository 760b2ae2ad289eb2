/** A node's {@code server.properties} and a topic's settings, under Kafka's names. */
@NullMarked
package dev.varve.node.config;

import org.jspecify.annotations.NullMarked;
