/** Keeps each partition's replicas in agreement. This package has the identities that its parts share. */
@NullMarked
package dev.varve.replication;

import org.jspecify.annotations.NullMarked;
