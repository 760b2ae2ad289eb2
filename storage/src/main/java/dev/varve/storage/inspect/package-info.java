/** Reads a partition directory of Varve's or Kafka's without changing it, whether or not a node is running on it. */
@NullMarked
package dev.varve.storage.inspect;

import org.jspecify.annotations.NullMarked;
