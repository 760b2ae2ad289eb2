/** Varve's own requests, from the command line and from other nodes. */
@NullMarked
package dev.varve.node.admin;

import org.jspecify.annotations.NullMarked;
