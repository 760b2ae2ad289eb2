/** What a node counts and measures, for Prometheus and the console. */
@NullMarked
package dev.varve.node.metrics;

import org.jspecify.annotations.NullMarked;
