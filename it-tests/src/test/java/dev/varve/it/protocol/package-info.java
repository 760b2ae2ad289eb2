/** Raw requests over sockets, and the comparison with Apache Kafka's responses. */
package dev.varve.it.protocol;
