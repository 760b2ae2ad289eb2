/** {@code varve bench}: a load generator for any cluster that speaks Kafka's protocol. */
@NullMarked
package dev.varve.cli.bench;

import org.jspecify.annotations.NullMarked;
