/**
 * Copies another cluster's topics with their offsets. Each partition's leader fetches its own batches, and the controller's
 * node copies topics, groups' offsets and ACLs, and carries out promotions. A restore sends its batches the same way.
 */
@NullMarked
package dev.varve.node.mirror;

import org.jspecify.annotations.NullMarked;
