/** A Varve server: starts its parts in order, joins them up, and stops them. */
@NullMarked
package dev.varve.node;

import org.jspecify.annotations.NullMarked;
