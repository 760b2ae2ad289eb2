/** Small helpers that know nothing of the rest of the node: futures, text, JSON and logging. */
@NullMarked
package dev.varve.node.util;

import org.jspecify.annotations.NullMarked;
