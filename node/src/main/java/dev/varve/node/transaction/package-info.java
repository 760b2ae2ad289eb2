/** The calls between transaction coordinators and partitions' leaders: enrolments one way, and markers the other. */
@NullMarked
package dev.varve.node.transaction;

import org.jspecify.annotations.NullMarked;
