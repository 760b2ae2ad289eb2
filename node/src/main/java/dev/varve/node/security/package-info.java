/** Authentication and authorization: TLS, SASL and ACLs, for clients and for other nodes. */
@NullMarked
package dev.varve.node.security;

import org.jspecify.annotations.NullMarked;
