/** Stock clients and Kafka's own tools, on the shared cluster. */
package dev.varve.it.clients;
