/** What a node does by itself to stay well, and what it tells and lets an operator do when it cannot. */
@NullMarked
package dev.varve.node.upkeep;

import org.jspecify.annotations.NullMarked;
