/** The report of {@code varve cluster status}, which the console shows too. */
@NullMarked
package dev.varve.node.report.status;

import org.jspecify.annotations.NullMarked;
