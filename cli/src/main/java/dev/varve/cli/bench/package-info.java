/** The load that {@code varve bench} puts on any cluster that speaks Kafka's protocol, and what it measures. */
@NullMarked
package dev.varve.cli.bench;

import org.jspecify.annotations.NullMarked;
