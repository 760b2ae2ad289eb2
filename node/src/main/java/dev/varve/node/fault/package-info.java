/** Fault injection. Unless {@code faults.enable} is set, none of it is on the path of a record. */
@NullMarked
package dev.varve.node.fault;

import org.jspecify.annotations.NullMarked;
