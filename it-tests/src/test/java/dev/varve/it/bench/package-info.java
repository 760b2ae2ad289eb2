/** Benchmarks of whole clusters, Varve's and Kafka's, which {@code it-tests/bench} runs. */
package dev.varve.it.bench;
