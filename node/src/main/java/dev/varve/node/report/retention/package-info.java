/** Reports on retention: why records are kept or gone, disk plans, and groups that it will overtake. */
@NullMarked
package dev.varve.node.report.retention;

import org.jspecify.annotations.NullMarked;
