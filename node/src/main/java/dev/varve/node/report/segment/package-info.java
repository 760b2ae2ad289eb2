/** What is inside a segment, for {@code varve dump}, {@code varve locate} and the console. */
@NullMarked
package dev.varve.node.report.segment;

import org.jspecify.annotations.NullMarked;
