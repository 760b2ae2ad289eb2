/**
 * Reads another cluster as a client: its topics, settings, groups and raw batches. A node uses it for mirrors, and the
 * command line for backups.
 */
@NullMarked
package dev.varve.node.mirror.source;

import org.jspecify.annotations.NullMarked;
