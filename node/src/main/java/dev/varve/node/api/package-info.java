/** Kafka's wire protocol: connections, and one handler for each API. kafka-clients supplies the message codecs. */
@NullMarked
package dev.varve.node.api;

import org.jspecify.annotations.NullMarked;
