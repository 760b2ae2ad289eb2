/** Small helpers that know nothing of the rest of the node: futures, polling, text and JSON. */
@NullMarked
package dev.varve.node.util;

import org.jspecify.annotations.NullMarked;
