/** A journal for Pekko Persistence in a replicated partition, so that the controller needs no outside database. */
@NullMarked
package dev.varve.replication.journal;

import org.jspecify.annotations.NullMarked;
