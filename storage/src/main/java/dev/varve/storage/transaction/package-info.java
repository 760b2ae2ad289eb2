/** What a log derives from transactional batches and their markers: the open transactions, and the aborted ones. */
@NullMarked
package dev.varve.storage.transaction;

import org.jspecify.annotations.NullMarked;
