/**
 * One replica's log on disk, in Kafka's segment format. It has no threads or clock of its own: the
 * caller passes the time, and runs whatever may wait for the disk as a {@link dev.varve.storage.log.LogJob}.
 */
@NullMarked
package dev.varve.storage.log;

import org.jspecify.annotations.NullMarked;
