/** A node's metrics and replica statistics, for Prometheus and the console. */
@NullMarked
package dev.varve.node.metrics;

import org.jspecify.annotations.NullMarked;
