/** JMH benchmarks of one log, beside Kafka's log classes and a bare file. {@code it-tests/bench jmh} runs them. */
package dev.varve.it.jmh;
