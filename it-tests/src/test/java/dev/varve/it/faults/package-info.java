/** Injected faults, full disks and stalled partitions. */
package dev.varve.it.faults;
