/** {@code varve server}: one node in this process. */
@NullMarked
package dev.varve.cli.server;

import org.jspecify.annotations.NullMarked;
