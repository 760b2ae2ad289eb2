/**
 * Counts what each client uses of a node, and holds it to its quotas. {@link dev.varve.node.quota.ClientAccounts} is the
 * node's table, and each connection has a {@link dev.varve.node.quota.ClientThrottle}.
 */
@NullMarked
package dev.varve.node.quota;

import org.jspecify.annotations.NullMarked;
