/** {@code varve transaction}: lists, describes and aborts transactions. */
@NullMarked
package dev.varve.cli.transaction;

import org.jspecify.annotations.NullMarked;
