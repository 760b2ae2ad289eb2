/** The transaction coordinator. A shard holds the transactional ids of one partition of {@code __transaction_state}, and the runtime in the parent package runs it. */
@NullMarked
package dev.varve.node.coordinator.transaction;

import org.jspecify.annotations.NullMarked;
