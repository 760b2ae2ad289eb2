/** Failures on request. With {@code faults.enable} off, none of this lies in the way of a record. */
@NullMarked
package dev.varve.node.fault;

import org.jspecify.annotations.NullMarked;
