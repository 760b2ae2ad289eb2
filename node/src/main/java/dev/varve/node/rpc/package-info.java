/**
 * Typed calls between nodes, over the peer link. To add one, give it a field in {@code NodeCall}, a constant in
 * {@link dev.varve.node.rpc.RpcMethods} and a handler in {@code PeerRpcHandlers}.
 */
@NullMarked
package dev.varve.node.rpc;

import org.jspecify.annotations.NullMarked;
