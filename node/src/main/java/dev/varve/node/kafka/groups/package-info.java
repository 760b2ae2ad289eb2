/** Handlers for consumer groups and their offsets. */
@NullMarked
package dev.varve.node.kafka.groups;

import org.jspecify.annotations.NullMarked;
