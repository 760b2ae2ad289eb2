/** The controller, which is the only writer of metadata events, and the client through which any node reaches it. */
@NullMarked
package dev.varve.node.controller;

import org.jspecify.annotations.NullMarked;
