/** The state of mirrors and restores, as the command line, the console and the metrics show it. */
@NullMarked
package dev.varve.node.report.mirror;

import org.jspecify.annotations.NullMarked;
