/** Kafka's protocol, with real clients and beside a real broker. */
package dev.varve.it.protocol;
