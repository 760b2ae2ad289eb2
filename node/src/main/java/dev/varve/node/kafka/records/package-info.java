/** Handlers that write, read, look up and delete records. */
@NullMarked
package dev.varve.node.kafka.records;

import org.jspecify.annotations.NullMarked;
