/** Who a client or a peer is, and what it may do. */
@NullMarked
package dev.varve.node.security;

import org.jspecify.annotations.NullMarked;
