/** What happened to a partition's replicas and why, and where their logs differ. */
@NullMarked
package dev.varve.node.report.history;

import org.jspecify.annotations.NullMarked;
