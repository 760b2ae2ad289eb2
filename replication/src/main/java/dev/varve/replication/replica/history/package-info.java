/** What a replica tells of itself: its history, its log lines and its counters. */
@NullMarked
package dev.varve.replication.replica.history;

import org.jspecify.annotations.NullMarked;
