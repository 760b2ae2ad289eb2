/** {@code varve cluster}: status, reassignment of replicas, and recovery that may lose records. */
@NullMarked
package dev.varve.cli.cluster;

import org.jspecify.annotations.NullMarked;
