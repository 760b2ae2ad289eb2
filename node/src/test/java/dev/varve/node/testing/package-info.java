/** Drives a node's Kafka API from a test. Start at {@link dev.varve.node.testing.TestCluster}. The ITs use these too. */
package dev.varve.node.testing;
