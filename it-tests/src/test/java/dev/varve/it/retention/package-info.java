/** Retention and compaction on real disks. */
package dev.varve.it.retention;
