/**
 * {@code varve chaos}: its workload and faults, the history that they record, and the checker and the report for that.
 */
@NullMarked
package dev.varve.cli.chaos;

import org.jspecify.annotations.NullMarked;
