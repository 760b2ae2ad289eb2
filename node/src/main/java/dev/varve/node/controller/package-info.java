/** The controller, which alone writes metadata events, and the way to it from any node. */
@NullMarked
package dev.varve.node.controller;

import org.jspecify.annotations.NullMarked;
