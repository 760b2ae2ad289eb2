/** What the handlers of several subjects share: finding leaders, error codes, and commands to the controller. */
@NullMarked
package dev.varve.node.kafka.common;

import org.jspecify.annotations.NullMarked;
