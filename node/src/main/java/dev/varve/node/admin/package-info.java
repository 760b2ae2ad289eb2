/** Serves the requests that are not Kafka's: the command line's admin protocol, and calls from other nodes. */
@NullMarked
package dev.varve.node.admin;

import org.jspecify.annotations.NullMarked;
