/** {@code varve cluster}: status, moving replicas, and recovery that gives records up. */
@NullMarked
package dev.varve.cli.cluster;

import org.jspecify.annotations.NullMarked;
