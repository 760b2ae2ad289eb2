/** Client connections: framing, logins, memory limits, timeouts, and encoding. Kafka's counterpart is SocketServer. */
@NullMarked
package dev.varve.node.kafka.net;

import org.jspecify.annotations.NullMarked;
