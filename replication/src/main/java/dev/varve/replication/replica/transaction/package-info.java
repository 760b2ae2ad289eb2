/** The rules by which a partition's leader takes transactional batches and markers. Replicas and the group coordinator share them. */
@NullMarked
package dev.varve.replication.replica.transaction;

import org.jspecify.annotations.NullMarked;
