/** Handlers that describe and change settings. */
@NullMarked
package dev.varve.node.kafka.configs;

import org.jspecify.annotations.NullMarked;
