/** {@code varve produce} and {@code varve consume}. */
@NullMarked
package dev.varve.cli.records;

import org.jspecify.annotations.NullMarked;
