/** How commands reach a cluster, and the options that they share. */
@NullMarked
package dev.varve.cli.client;

import org.jspecify.annotations.NullMarked;
